import { InputError } from "../harness/errors.js";
import { shippedProfiles } from "../harness/models/profiles.js";
import { loadConfig, type SettingsInput } from "./options.js";
import { literally, pathMasker } from "./redact-paths.js";
import { isSecretValue, maskSecrets, secretsIn } from "./redact-secrets.js";

export interface RedactOptions extends Pick<SettingsInput, "store" | "apiKeyEnv" | "profiles"> {
  embeddingKeyEnv?: string;
}

export interface Removed {
  secrets: number;
  paths: number;
}

/** One redactor gives a secret the same number everywhere, so use one for all that is published together. */
export interface Redactor {
  text(text: string): string;
  /** Redacts every string and key in arrays, plain objects, maps and sets. What needs no change is not copied. */
  deep<Value>(value: Value): Value;
  /** How many occurrences it has replaced so far. */
  removed(): Removed;
}

const LABEL_KEYS = new Set(["harness", "model", "task", "category", "label", "control", "treatment"]);
const LONGEST_LABEL = 300;
const MOST_REMEMBERED = 100_000;
/** A replacement can put a word boundary before the next secret. */
const MOST_PASSES = 5;

function keyVariables(options: RedactOptions): Set<string> {
  let config: SettingsInput = {};
  try {
    config = loadConfig();
  } catch (error) {
    // Whatever needs the config reports its faults. A library's caller may not use it at all.
    if (!(error instanceof InputError)) throw error;
  }
  const profiles = [shippedProfiles, config.profiles, options.profiles].flatMap((table) => Object.values(table ?? {}));
  const names = [...[options, config, ...profiles].map((each) => each.apiKeyEnv), options.embeddingKeyEnv];
  return new Set(names.flatMap((name) => name ?? []));
}

/** Finds the environment's secrets, also where they are encoded for JSON or a URL. */
function knownSecrets(options: RedactOptions): RegExp | null {
  const encoded = (text: string): string => JSON.stringify(text).slice(1, -1);
  const forms = secretsIn(process.env, keyVariables(options)).flatMap((secret) => [
    secret,
    encoded(secret),
    encoded(encoded(secret)),
    encodeURIComponent(secret.toWellFormed()),
  ]);
  const longestFirst = [...new Set(forms)].sort((a, b) => b.length - a.length);
  return forms.length > 0 ? new RegExp(longestFirst.map(literally).join("|"), "g") : null;
}

type Change = (text: string, key?: string) => string;

function mapStrings(value: unknown, change: Change, key?: string): unknown {
  if (typeof value === "string") return change(value, key);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.map((item) => mapStrings(item, change));
    return items.every((item, at) => Object.is(item, value[at])) ? value : items;
  }
  if (value instanceof Map) return new Map(mapStrings([...value], change) as [unknown, unknown][]);
  if (value instanceof Set) return new Set(mapStrings([...value], change) as unknown[]);
  const prototype = Object.getPrototypeOf(value);
  if (prototype !== Object.prototype && prototype !== null) return value;
  const record = value as Record<string, unknown>;
  const names = Object.keys(record);
  let entries: [string, unknown][] | undefined;
  for (const [at, name] of names.entries()) {
    const [newName, item] = [change(name), mapStrings(record[name], change, name)];
    if (newName !== name || !Object.is(item, record[name])) entries ??= Object.entries(record);
    if (entries) entries[at] = [newName, item];
  }
  return entries ? Object.fromEntries(entries) : value;
}

/** New names for labels that redaction would merge, such as ./a and its absolute form. */
function keptApart(labels: ReadonlyMap<string, string>): Map<string, string> {
  const changed = [...labels].filter(([label, result]) => label !== result);
  const taken = new Set([...labels].flatMap(([label, result]) => (label === result ? label : [])));
  const renamed = new Map<string, string>();
  for (const [label, result] of changed) {
    let name = result;
    for (let copy = 2; taken.has(name); copy++) name = `${result} (${copy})`;
    taken.add(name);
    if (name !== result) renamed.set(label, name);
  }
  return renamed;
}

/** Removes likely secrets and local paths from what is about to leave this machine. */
export function createRedactor(options: RedactOptions = {}): Redactor {
  let removed: Removed = { secrets: 0, paths: 0 };
  const known = knownSecrets(options);
  const maskPaths = pathMasker(options.store, () => removed.paths++);
  // A number, since even a short hash would let a reader test guesses at a password.
  const numbers = new Map<string, number>();
  const mask = (secret: string): string => {
    removed.secrets++;
    if (!numbers.has(secret)) numbers.set(secret, numbers.size + 1);
    return `[secret-${numbers.get(secret)}]`;
  };
  const clean = new Set<string>();

  function text(original: string): string {
    if (original.length < 5 || clean.has(original)) return original;
    let result = original;
    for (let pass = 0; pass < MOST_PASSES; pass++) {
      const next = maskPaths(maskSecrets(known ? result.replace(known, mask) : result, mask));
      if (next === result) break;
      result = next;
    }
    if (result === original && original.length <= LONGEST_LABEL) {
      if (clean.size >= MOST_REMEMBERED) clean.clear();
      clean.add(original);
    }
    return result;
  }

  function field(value: string, key: string | undefined): string {
    if (key === "base64" && /^[A-Za-z\d+/=]*$/.test(value)) return value;
    if (key?.toLowerCase() === "authorization") return text(`${key}: ${value}`).slice(key.length + 2);
    const result = text(value);
    return key !== undefined && result === value && isSecretValue(key, value, true) ? mask(value) : result;
  }

  function deep<Value>(value: Value): Value {
    const labels = new Map<string, string>();
    const redacted = mapStrings(value, (one, key) => {
      const result = field(one, key);
      if (key !== undefined && LABEL_KEYS.has(key)) labels.set(one, result);
      return result;
    });
    const renamed = keptApart(labels);
    if (renamed.size === 0) return redacted as Value;
    const counted = { ...removed };
    const distinct = mapStrings(value, (one, key) => renamed.get(one) ?? field(one, key));
    removed = counted;
    return distinct as Value;
  }

  return { text, deep, removed: () => ({ ...removed }) };
}
