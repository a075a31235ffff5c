import { SHORTEST_SECRET } from "../../harness/models/transport/secrets.js";
import { isSecretValue, looksRandom } from "../../lib/redaction/names.js";
import { maskSecrets } from "../../lib/redaction/secrets.js";
import type { SettingsInput } from "../options.js";
import { type KeyOptions, knownSecrets, valueMasker } from "./redact-known.js";
import { pathMasker } from "./redact-paths.js";

export interface RedactOptions extends KeyOptions, Pick<SettingsInput, "store"> {}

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
const MAX_REMEMBERED = 100_000;
/** A replacement can put a word boundary before the next secret. */
const MAX_PASSES = 5;
/** How many of the secrets that patterns have found are also searched for by value, and how long they may be. */
const MAX_LEARNT = 200;
const LONGEST_LEARNT = 300;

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
    const newName = change(name);
    const item = mapStrings(record[name], change, name);
    if (newName !== name || !Object.is(item, record[name])) entries ??= Object.entries(record);
    if (entries) entries[at] = [newName, item];
  }
  return entries ? Object.fromEntries(entries) : value;
}

/** New names for labels that redaction would merge, such as ./a and its absolute form. */
function keptApart(labels: ReadonlyMap<string, string>): Map<string, string> {
  const changed = [...labels].filter(([label, result]) => label !== result);
  const taken = new Set([...labels].filter(([label, result]) => label === result).map(([label]) => label));
  const renamed = new Map<string, string>();
  for (const [label, result] of changed) {
    let name = result;
    for (let copy = 2; taken.has(name); copy++) name = `${result} (${copy})`;
    taken.add(name);
    if (name !== result) renamed.set(label, name);
  }
  return renamed;
}

/** Whether a text that holds this value is sure to mean the secret. */
function isDistinctive(secret: string): boolean {
  return (
    secret.length >= SHORTEST_SECRET && secret.length <= LONGEST_LEARNT && /\d/.test(secret) && looksRandom(secret)
  );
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
  let maskKnown = valueMasker(known, mask);
  let learnt = 0;

  /**
   * Adds the secrets that patterns found to those masked by value, since one that had a name beside it in one place may
   * stand alone in another. Returns whether any are new.
   */
  function learn(): boolean {
    const found = [...numbers.keys()].filter(isDistinctive).slice(0, MAX_LEARNT);
    if (found.length === learnt) return false;
    learnt = found.length;
    maskKnown = valueMasker([...known, ...found], mask);
    clean.clear();
    return true;
  }

  function text(original: string): string {
    if (original.length < 5 || clean.has(original)) return original;
    let result = original;
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      const next = maskPaths(maskSecrets(maskKnown(result), mask));
      if (next === result) break;
      result = next;
    }
    if (result === original && original.length <= LONGEST_LABEL) {
      if (clean.size >= MAX_REMEMBERED) clean.clear();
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
    const before = { ...removed };
    const redacted = deepOnce(value);
    if (!learn()) return redacted;
    removed = before;
    return deepOnce(value);
  }

  function deepOnce<Value>(value: Value): Value {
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
