import type { ModelSource } from "../../harness/models/model.js";
import { type Profile, shippedProfiles } from "../../harness/models/profiles.js";
import { type ResolveOptions, resolveModel } from "../../harness/models/resolve.js";
import { addressOf, endpointHash } from "../../harness/models/target.js";
import { mapStrings, SHORTEST_SECRET } from "../../harness/models/transport/secrets.js";
import { InputError } from "../../lib/errors.js";
import type { Settings } from "../options.js";
import type { ModelSettings } from "./protocol.js";

/** The placeholder for an API key that a profile repeats in its request fields. */
const KEY = "{{key}}";
/** The placeholder for a URL's query, which can hold a secret. */
const WITHHELD = "?withheld";
const HARMLESS_QUERY = /^(\?api-version=[\w.-]+)?$/;

/** Lets this worker send a variable's value to a URL. With no variable, it only supplies the URL's query. */
export interface Grant {
  variable: string | null;
  url: URL;
}

function publicUrl(text: string): string {
  if (!URL.canParse(text)) return "";
  const { origin, pathname, search } = new URL(text);
  return origin + pathname + (HARMLESS_QUERY.test(search) ? search : WITHHELD);
}

/** Hides an API key that was typed in place of its variable's name, so that it is not sent to workers. */
function publicName<Name extends string | null | undefined>(name: Name): Name | string {
  return !name || /^([A-Z_][A-Z\d_]*|\w{1,20})$/.test(name) ? name : "NOT_THE_NAME_OF_A_VARIABLE";
}

/** What a worker needs to resolve the run's models, with no secret. */
export function modelSettingsOf({ profiles, baseUrl, apiKeyEnv, retries }: Settings): ModelSettings {
  const variables = [{ apiKeyEnv }, ...Object.values(profiles), ...Object.values(shippedProfiles)];
  const keys = variables
    .map((one) => process.env[one.apiKeyEnv ?? ""]?.trim() ?? "")
    .filter((key) => key.length >= SHORTEST_SECRET);
  const withoutSecret = (text: string, field: string): string => {
    if (field === "baseUrl") return publicUrl(text);
    return field === "apiKeyEnv" ? publicName(text) : text;
  };
  return mapStrings({ profiles, baseUrl, apiKeyEnv, retries }, (text, field) =>
    keys.reduce((clean, key) => clean.replaceAll(key, KEY), withoutSecret(text, field)),
  );
}

/** The pairs of key and address in the shipped profiles, in the worker's own settings, and in `--allow-key`. */
export function grantsOf(own: Settings, allowKey: readonly string[]): Grant[] {
  const profiles: Profile[] = [
    ...Object.values(shippedProfiles),
    ...Object.entries(own.profiles).map(([name, profile]) => ({ ...shippedProfiles[name], ...profile })),
    own,
  ];
  const typed = allowKey.map((pair): Grant => {
    const [, variable, url] = /^(\w+)=(https?:\/\/.+)$/.exec(pair) ?? [];
    if (variable && url && URL.canParse(url)) return { variable, url: new URL(url) };
    throw new InputError(
      "--allow-key takes a variable's name and an address, such as MY_KEY=http://127.0.0.1:8000/v1.",
    );
  });
  const configured = profiles.flatMap(({ baseUrl, apiKeyEnv = null }) =>
    baseUrl && URL.canParse(baseUrl) ? [{ variable: apiKeyEnv, url: new URL(baseUrl) }] : [],
  );
  return [...typed, ...configured];
}

function covers(granted: URL, url: URL): boolean {
  const folder = ({ pathname }: URL): string => pathname.replace(/\/*$/, "/");
  return granted.origin === url.origin && folder(url).startsWith(folder(granted));
}

/**
 * Resolves a model that a job names. A job chooses both the variable and the address, so a key is sent only where the
 * worker's owner has paired the two, or has let tasks read the variable anyway.
 */
export function resolveGranted(
  name: string,
  options: ModelSettings & Pick<ResolveOptions, "onWarning" | "rateLimiter">,
  grants: readonly Grant[],
  allowEnv: readonly string[],
): ModelSource {
  const target = resolveModel(name, { ...options, env: {} }).transport?.().target;
  if (!target) return resolveModel(name, options);
  const { apiKeyEnv, baseUrl } = target;
  const address = addressOf(target);
  const near = grants.filter(({ url }) => covers(url, baseUrl));
  if (apiKeyEnv && !allowEnv.includes(apiKeyEnv) && !near.some(({ variable }) => variable === apiKeyEnv)) {
    throw new InputError(
      `This worker may not send ${apiKeyEnv} to ${address}. Start it with --allow-key ${apiKeyEnv}=${address}, or give it the profile in its own harness-lab.config.json.`,
    );
  }
  const queries = near.map(({ url }) => url.search).filter(Boolean);
  const query = queries.find((own) => endpointHash(new URL(own, baseUrl)) === options.endpoints?.[name]);
  if (baseUrl.search === WITHHELD && !query && queries.length > 0) {
    throw new InputError(
      `This worker's URL for ${name} has another query than the run's, so it may lead to another deployment. Only a key in it may differ.`,
    );
  }
  if (baseUrl.search === WITHHELD && !query) {
    throw new InputError(
      `The URL of ${name} has a query, which may hold a secret and so does not travel. Put the whole URL in a profile of the worker's own harness-lab.config.json.`,
    );
  }
  const key = process.env[apiKeyEnv ?? ""]?.trim() ?? "";
  const restore = (text: string, field: string): string => {
    if (field === "baseUrl") return text.replace(WITHHELD, () => query ?? "");
    return field === "apiKeyEnv" ? text : text.replaceAll(KEY, () => key);
  };
  return resolveModel(name, {
    ...options,
    ...mapStrings({ profiles: options.profiles, baseUrl: options.baseUrl }, restore),
  });
}
