import { hashJson } from "../../lib/hash.js";
import { isObject } from "../../lib/is-object.js";

/** What a source says of the agent beyond its name. Trials whose set-ups differ are never one arm. */
export interface AgentSetup {
  version: string | null;
  /** Of the version and the settings. The settings are not kept, since they can hold secrets. */
  hash: string;
  /** Set-ups are compared only within one scope, where a source mixes a data set's settings with the agent's. */
  scope: string;
}

/** A new key for the same endpoint makes no new agent. */
const CREDENTIAL = /(?:api[_-]?key|token|secret|password|access[_-]?key(?:[_-]?id)?|authorization)$/i;

/** Tools add settings from release to release, so one that is null or empty is the same as one that is absent. */
function withoutUnset(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(withoutUnset) : null;
  if (!isObject(value)) return value ?? null;
  const entries = Object.entries(value)
    .map(([name, inner]): [string, unknown] => [name, withoutUnset(inner)])
    .filter(([name, inner]) => inner !== null && !CREDENTIAL.test(name));
  return entries.length > 0 ? Object.fromEntries(entries) : null;
}

export function statedVersion(version: string | null | undefined): string | null {
  return version && version !== "unknown" ? version : null;
}

export function agentSetup(version: string | null | undefined, settings: object = {}, scope = ""): AgentSetup {
  const stated = statedVersion(version);
  return { version: stated, hash: hashJson([stated, withoutUnset(settings)]), scope };
}

/** The settings without those that are named, which say how fast a job runs or where it writes. */
export function withoutSettings(settings: unknown, names: readonly string[]): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(isObject(settings) ? settings : {}).filter(([name]) => !names.includes(name)),
  );
}
