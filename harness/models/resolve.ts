import { InputError, suggest } from "../../lib/errors.js";
import { builtinSource } from "./builtin/source.js";
import { isBuiltin } from "./builtin/variants.js";
import type { ModelSource } from "./model.js";
import { optionsFor, type Profile, shippedProfiles } from "./profiles.js";
import type { ProtocolName } from "./protocols/registry.js";
import type { RateLimiter } from "./rate-limits/rate-limit.js";
import { endpointSource } from "./source.js";
import { canonicalAddress, type Target } from "./target.js";
import type { Environment } from "./transport/proxy.js";

export interface ResolveOptions {
  /** The `profiles` table of harness-lab.config.json. */
  profiles?: Readonly<Record<string, Profile>>;
  baseUrl?: string;
  apiKeyEnv?: string;
  /** For a run that is resumed: the protocol that each model began with, by name. It replaces a shipped default. */
  protocols?: Readonly<Record<string, ProtocolName>>;
  /** Extra attempts for each call. */
  retries: number;
  /** The seconds of silence to allow, given those that the profile sets. */
  timeout?(own: number | undefined): number;
  env?: Environment;
  /** Keeps the rate limits. By default they hold within this process. */
  rateLimiter?: RateLimiter;
  onWarning?: (message: string) => void;
}

/** Each profile's layers, the shipped one before the user's. */
type Stacks = Map<string, Profile[]>;

const canonical = (profile: string): string => (profile === "llamacpp" ? "llama.cpp" : profile);
const urlOf = (stack: Profile[]): string | undefined => stack.findLast(({ baseUrl }) => baseUrl)?.baseUrl;
const serverOf = (stack: Profile[] = []): string | undefined =>
  Object.keys(shippedProfiles).find((name) => shippedProfiles[name] === stack[0]);

function stacksOf(profiles: Readonly<Record<string, Profile>>): Stacks {
  const stacks: Stacks = new Map();
  for (const [name, profile] of [...Object.entries(shippedProfiles), ...Object.entries(profiles)]) {
    stacks.set(canonical(name), [...(stacks.get(canonical(name)) ?? []), profile]);
  }
  return stacks;
}

/** The text is not quoted back, since it may hold a secret. */
function parseUrl(text: string, place: string): URL {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new InputError(
      `${place} must be a URL that starts with http:// or https://, such as http://127.0.0.1:8000/v1.`,
    );
  }
  if (url.username || url.password) {
    throw new InputError(
      `${place} holds a user name or password. Put the key in a variable, and name that with --api-key-env.`,
    );
  }
  return url;
}

/** The protocol that the user's own profiles name. */
function chosenProtocol(model: string, stack: Profile[] = []): ProtocolName | undefined {
  return optionsFor(model, serverOf(stack) ? stack.slice(1) : stack).protocol;
}

/**
 * Resolves a model given with --base-url. It takes the options, but never the key, of a profile with the same address.
 * A user's profile is preferred to a shipped one, and only a user's can change the protocol.
 */
function directTarget(name: string, baseUrl: string, stacks: Stacks, options: ResolveOptions): Target {
  const url = parseUrl(baseUrl, "--base-url");
  const stack = [...Object.keys(options.profiles ?? {}), ...stacks.keys()]
    .map((profile) => stacks.get(canonical(profile)) ?? [])
    .find((layers) => {
      const own = urlOf(layers);
      return own !== undefined && canonicalAddress(new URL(own)) === canonicalAddress(url);
    });
  return {
    name,
    model: name,
    baseUrl: url,
    protocol: chosenProtocol(name, stack) ?? "chat",
    apiKeyEnv: options.apiKeyEnv ?? null,
    options: optionsFor(name, stack ?? []),
    server: serverOf(stack),
  };
}

function profileTarget(name: string, stacks: Stacks, options: ResolveOptions): Target {
  const [typed = "", ...rest] = name.split("/");
  const model = rest.join("/");
  const stack = stacks.get(canonical(typed));
  if (model === "") {
    throw new InputError(
      `The model "${name}" must be written PROFILE/MODEL, such as ${stack ? `${typed}/NAME` : `openai/${typed || "NAME"}`}, ` +
        `or be "builtin", or come with --base-url. Profiles: ${[...stacks.keys()].join(", ")}.`,
    );
  }
  if (!stack) {
    throw new InputError(
      `The model "${name}" names an unknown profile, "${typed}". ${suggest(typed, stacks.keys())} ` +
        'For another server, pass --base-url or add it to "profiles" in harness-lab.config.json.',
    );
  }
  const place = `profiles.${typed}.baseUrl in harness-lab.config.json`;
  const baseUrl = urlOf(stack);
  if (!baseUrl) throw new InputError(`${place} is missing. Set it to the endpoint, such as http://127.0.0.1:8000/v1.`);
  const apiKeyEnv = options.apiKeyEnv ?? stack.findLast((layer) => layer.apiKeyEnv !== undefined)?.apiKeyEnv ?? null;
  const url = parseUrl(baseUrl, place);
  const modelOptions = optionsFor(model, stack);
  const protocol = chosenProtocol(model, stack) ?? options.protocols?.[name] ?? modelOptions.protocol ?? "chat";
  return { name, model, baseUrl: url, protocol, apiKeyEnv, options: modelOptions, server: serverOf(stack) };
}

/** Turns `--model` into a source. It calls nothing and needs no key: `probe` finds those faults. */
export function resolveModel(name: string, options: ResolveOptions): ModelSource {
  const { baseUrl, retries, env = process.env, rateLimiter, onWarning } = options;
  if (name.trim() === "") throw new InputError('The model name is empty. Pass --model PROFILE/MODEL, or "builtin".');
  if (isBuiltin(name)) {
    if (baseUrl !== undefined)
      onWarning?.("builtin runs offline and ignores --base-url. Name the server's model with --model.");
    return builtinSource(name);
  }
  const stacks = stacksOf(options.profiles ?? {});
  const target =
    baseUrl === undefined ? profileTarget(name, stacks, options) : directTarget(name, baseUrl, stacks, options);
  if (options.timeout) target.options.timeout = options.timeout(target.options.timeout);
  return endpointSource(target, { retries, env, rateLimiter, onWarning });
}

/** The protocol that a model's stored settings record. */
export function protocolIn(settings: ModelSource["settings"]): ProtocolName {
  return (settings.protocol as ProtocolName | undefined) ?? "chat";
}
