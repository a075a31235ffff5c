import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";

/** Names, by what they belong to. */
export type Surface = Record<string, string[]>;

const UPDATE = "npm run surface";

const pairsOf = (surface: Surface): Set<string> =>
  new Set(Object.entries(surface).flatMap(([owner, names]) => names.map((name) => `${owner}: ${name}`)));

/** One line for each owner: `owner: name name`. */
function read(path: string): Surface {
  const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];
  return Object.fromEntries(lines.map((line) => line.split(": ")).map(([owner, names]) => [owner, names.split(" ")]));
}

function merged(released: Surface, now: Surface): string {
  const lines = Object.keys({ ...released, ...now }).flatMap((owner) => {
    const names = [...new Set([...(released[owner] ?? []), ...(now[owner] ?? [])])].sort();
    return names.length > 0 ? `${owner}: ${names.join(" ")}\n` : [];
  });
  return lines.sort().join("");
}

/** It is no vitest snapshot, so `-u` cannot bless a removal. An update only ever adds to the list. */
export function expectListed(path: string, now: Surface, update: boolean): void {
  if (update) writeFileSync(path, merged(read(path), now));
  const [released, present] = [pairsOf(read(path)), pairsOf(now)];
  const gone = [...released].filter((pair) => !present.has(pair));
  expect(gone, `Released, and now gone. Put back:\n${gone.join("\n")}\n`).toEqual([]);
  const added = [...present].filter((pair) => !released.has(pair));
  expect(added, `New, and not yet listed. Run: ${UPDATE}`).toEqual([]);
}

const pathOf = (list: string): string => fileURLToPath(new URL(`released/${list}.txt`, import.meta.url));

export const releasedList = (list: string): Surface => read(pathOf(list));

export function expectReleased(list: string, now: Surface): void {
  expectListed(pathOf(list), now, !!process.env.UPDATE_SURFACE);
}

/** The fields of each object in a JSON document, by its path. */
export function fieldsOf(value: unknown, path: string, surface: Surface = {}): Surface {
  if (Array.isArray(value)) for (const item of value) fieldsOf(item, `${path}[]`, surface);
  else if (value !== null && typeof value === "object") {
    surface[path] = [...(surface[path] ?? []), ...Object.keys(value)];
    for (const [key, field] of Object.entries(value)) fieldsOf(field, `${path}.${key}`, surface);
  }
  return surface;
}
