import { readLooseJson } from "../../harness/models/replies/loose-json.js";

/** How the original spelt each object and array that it kept on one line. */
function oneLiners(original: string): Map<string, string> {
  const spellings = new Map<string, string>();
  for (const line of original.split("\n")) {
    // Strings are matched so that a bracket inside one is passed over.
    for (const { 0: token, index } of line.matchAll(/"(?:[^"\\]|\\.)*"?|[{[]/g)) {
      const found = token.startsWith('"') ? null : readLooseJson(line, index);
      if (found) spellings.set(JSON.stringify(found.value), line.slice(index, found.end));
    }
  }
  return spellings;
}

/** JSON in the indentation of `original`, with its unchanged one-line values as they were, so that a diff stays small. */
export function jsonLike(original: string, value: unknown): string {
  const step = /^[ \t]+/m.exec(original)?.[0] ?? "  ";
  const spellings = oneLiners(original);
  const write = (inner: unknown, indent: string): string => {
    const compact = JSON.stringify(inner);
    if (inner === null || typeof inner !== "object" || compact.length === 2) return compact;
    const label = (key: string): string => (Array.isArray(inner) ? "" : `${JSON.stringify(key)}: `);
    const lines = Object.entries(inner).map(([key, one]) => indent + step + label(key) + write(one, indent + step));
    return spellings.get(compact) ?? `${compact.at(0)}\n${lines.join(",\n")}\n${indent}${compact.at(-1)}`;
  };
  return `${write(value, "")}\n`;
}
