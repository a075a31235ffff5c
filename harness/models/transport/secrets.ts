import type { Delta } from "../model.js";
import type { Target } from "../target.js";
import type { Environment } from "./proxy.js";

/** Local servers are given keys such as "none", and a reply that happens to hold that word must not be changed. */
export const SHORTEST_SECRET = 12;

const PLACEHOLDER = "[key]";
/** These query parameters say what is called, and a model may well mention their values. */
const PUBLIC_PARAMETER = /^(api-?version|version|model|deployment|region)$/i;
const SHORTEST_QUERY_SECRET = 6;

export function keyOf({ apiKeyEnv }: Target, env: Environment): string | null {
  return (apiKeyEnv && env[apiKeyEnv]?.trim()) || null;
}

/** Some services take their key in the base URL's query. */
export function secretsInQuery(url: URL): string[] {
  return [...url.searchParams]
    .filter(([name]) => !PUBLIC_PARAMETER.test(name))
    .map(([name, value]) => value || name)
    .filter((value) => value.length >= SHORTEST_QUERY_SECRET);
}

/** The key, and the values in the base URL's query. */
export function secretsOf(target: Target, env: Environment): string[] {
  const inQuery = secretsInQuery(target.baseUrl);
  const key = keyOf(target, env);
  return key ? [key, ...inQuery] : inQuery;
}

/** Matches one character as it is, or as JSON, a URL or HTML escapes it. JSON may be nested in JSON. */
function spellingsOf(character: string): string {
  if (/[a-z\d]/i.test(character)) return character;
  const code = character.charCodeAt(0);
  const unicode = code.toString(16).padStart(4, "0");
  const hex = unicode.slice(2).replace(/[a-f]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);
  const plus = character === " " ? "|\\+" : "";
  return String.raw`(?:\\{0,7}\u${unicode}|\\{1,4}u00${hex}|%(?:25)?${hex}|&#x${hex};|&#${code};${plus})`;
}

/** Makes a function that replaces each of the secrets, however it is escaped. */
export function secretRemover(
  secrets: readonly string[],
  standIn: (found: string) => string = () => PLACEHOLDER,
): (text: string) => string {
  if (secrets.length === 0) return (text) => text;
  const longestFirst = secrets.toSorted((a, b) => b.length - a.length);
  const pattern = new RegExp(longestFirst.map((secret) => secret.split("").map(spellingsOf).join("")).join("|"), "g");
  return (text) => text.replace(pattern, (found) => standIn(found));
}

/** Applies `change` to every string in a JSON value. */
export function mapStrings<Value>(value: Value, change: (text: string, field: string) => string): Value {
  return JSON.parse(JSON.stringify(value), (field, inner: unknown) =>
    typeof inner === "string" ? change(inner, field) : inner,
  );
}

/** How many characters at the end of a text could be the start of a secret. */
function partialSecret(text: string, secret: string): number {
  for (let length = Math.min(text.length, secret.length - 1); length > 0; length--) {
    if (text.endsWith(secret.slice(0, length))) return length;
  }
  return 0;
}

/** Passes on a streamed reply without its secrets. A secret may be split between pieces, so a possible start waits. */
export function withoutSecrets(
  secrets: readonly string[],
  onDelta: (delta: Delta) => void,
): { add(delta: Delta): void; end(): void } {
  const remove = secretRemover(secrets);
  let held: Extract<Delta, { text: string }> | null = null;

  function end(): void {
    if (held?.text) onDelta(held);
    held = null;
  }

  function add(delta: Delta): void {
    if (delta.kind !== held?.kind) end();
    if (delta.kind === "restart") {
      onDelta(delta);
      return;
    }
    const text = remove((held?.text ?? "") + delta.text);
    const safeLength = text.length - Math.max(0, ...secrets.map((secret) => partialSecret(text, secret)));
    held = { kind: delta.kind, text: text.slice(safeLength) };
    if (safeLength > 0) onDelta({ kind: delta.kind, text: text.slice(0, safeLength) });
  }

  return { add, end };
}
