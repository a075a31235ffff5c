import { InfrastructureError, InputError } from "../../lib/errors.js";
import { hashJson } from "../../lib/hash.js";
import type { ModelOptions } from "./profiles.js";
import type { ProtocolName } from "./protocols/registry.js";
import type { Failure } from "./transport/failure.js";
import { type Environment, proxyFor } from "./transport/proxy.js";

export const DEFAULT_TIMEOUT_SECONDS = 900;

/** A model name, resolved to where and how it is called. */
export interface Target {
  /** As the user typed it. */
  name: string;
  /** As the server knows it. */
  model: string;
  baseUrl: URL;
  protocol: ProtocolName;
  apiKeyEnv: string | null;
  /** The profile's options, plus any quirks and context window learned from the endpoint. */
  options: ModelOptions;
  /** The shipped profile that it rests on, if any. */
  server?: string;
}

/** The endpoint's address without its query string, which can hold a secret. */
export function addressOf({ baseUrl }: Target): string {
  return baseUrl.origin + baseUrl.pathname;
}

export function readKey({ name, apiKeyEnv }: Target, env: Environment): string | null {
  if (apiKeyEnv === null) return null;
  const key = env[apiKeyEnv]?.trim();
  if (key && /^[ -~]+$/.test(key)) return key;
  if (key) throw new InputError(`${apiKeyEnv} holds a line break or a character that no key has. Copy the key again.`);
  // A key typed in place of its variable's name must not be printed.
  if (!/^([A-Z_][A-Z\d_]*|\w{1,20})$/.test(apiKeyEnv)) {
    throw new InputError(
      `The key variable for ${name} is not set, and its name looks like a key. ` +
        "--api-key-env and apiKeyEnv take the name of an environment variable, such as MY_API_KEY.",
    );
  }
  throw new InputError(`${name} needs a key, and ${apiKeyEnv} is not set. Run: export ${apiKeyEnv}=<your key>`);
}

export function readProxy(target: Target, env: Environment): string | null {
  const proxy = proxyFor(target.baseUrl, env);
  if (proxy && !(URL.canParse(proxy) && /^https?:/i.test(proxy))) {
    throw new InputError(
      `The proxy for ${addressOf(target)} must be an http or https URL. Fix HTTPS_PROXY or HTTP_PROXY, or add the host to NO_PROXY.`,
    );
  }
  return proxy;
}

export const CERTIFICATE_ADVICE =
  "Its certificate comes from an authority that Node does not know. If you trust that authority, set " +
  "NODE_EXTRA_CA_CERTS to the path of its PEM file.";

export function faultOf({ cause, detail, lacks }: Failure, target: Target): InfrastructureError {
  const call = `${target.name} at ${addressOf(target)}`;
  if (lacks === "trusted-certificate") {
    return new InfrastructureError("endpoint", `${call} cannot be reached (${detail}). ${CERTIFICATE_ADVICE}`);
  }
  if (lacks === "vision") {
    return new InfrastructureError(
      "endpoint",
      `${call} cannot read images (${detail}). Use a model with vision (llama.cpp also needs its projector: ` +
        "--mmproj FILE), give the role that is shown images such a model, or turn off what shows them.",
    );
  }
  if (cause === "key") return new InfrastructureError("account", `${call} refused the key: ${detail}`);
  if (cause === "quota") return new InfrastructureError("account", `${call} has no quota left: ${detail}`);
  return new InfrastructureError(
    "endpoint",
    `${call} ${cause === "transient" ? "failed" : "refused the request"}: ${detail}`,
  );
}

const SECRET_PARAMETER = /key|token|secret|sig|code|auth|pass|credential/i;

/** A base URL in one spelling, without its query. */
export function canonicalAddress({ origin, pathname }: URL): string {
  return origin.replace(/\/\/localhost(?=:|$)/, "//127.0.0.1") + pathname.replace(/(?<!\/)\/+$/, "");
}

/** Tells one deployment from another. A key in the query is left out, since it may change while the model stays. */
export function endpointHash(baseUrl: URL): string {
  const query = [...baseUrl.searchParams].filter(([name]) => !SECRET_PARAMETER.test(name));
  return hashJson([canonicalAddress(baseUrl), query.sort()]);
}
