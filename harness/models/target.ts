import { InputError } from "../errors.js";
import type { ModelOptions } from "./profiles.js";
import type { Environment } from "./proxy.js";

/** A model name, resolved to where and how it is called. */
export interface Target {
  /** As the user typed it. */
  name: string;
  /** As the server knows it. */
  model: string;
  baseUrl: URL;
  apiKeyEnv: string | null;
  options: ModelOptions;
}

/** Without the query, which can hold a secret. */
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
