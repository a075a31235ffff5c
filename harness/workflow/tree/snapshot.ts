import { hashBytes } from "../../../lib/hash.js";
import { digestsOf, FILE_DIGESTS, LINK_DIGESTS, UNREADABLE } from "../../sandboxes/digests.js";
import type { Sandbox } from "../../sandboxes/sandbox.js";
import { type Entry, foldersOf, listFiles } from "./listing.js";
import { keepTexts, TEXT_BYTES } from "./texts.js";

/** The work directory's files at one moment, as plain JSON. Equal trees have equal ids. */
export interface Snapshot {
  id: string;
  /** Digests, by path. In a huge tree, a path that ends in a slash stands for many files of that folder. */
  files: Record<string, string>;
}

export interface Changes {
  before: Snapshot;
  after: Snapshot;
  /** Added, edited or removed, in order. */
  paths: string[];
}

const MAX_FILES = 20_000;
const MAX_IN_A_FOLDER = 2000;
/** A larger file is known by its size and time. */
const HASHED_BYTES = 8 * 2 ** 20;
const KEPT_BYTES = 32 * 2 ** 20;
const HASH_LENGTH = 16;

/** The latest hashes for each sandbox. `identity` is null if a file is too new for its timestamps to be trusted. */
const remembered = new WeakMap<Sandbox, Map<string, { identity: string | null; hash: string }>>();

export const digestIn = ({ files }: Snapshot, path: string): string | null =>
  Object.hasOwn(files, path) ? (files[path] ?? null) : null;

/** Parses a digest: a hash followed by any marks, such as `link`, `executable`, `unread` or `folder`. */
export function readDigest(digest: string): { hash: string; marks: string[] } {
  const [hash = "", ...marks] = digest.split(" ");
  return { hash, marks };
}

export function changesBetween(before: Snapshot, after: Snapshot): Changes {
  const all = new Set([...Object.keys(before.files), ...Object.keys(after.files)]);
  return { before, after, paths: [...all].filter((path) => digestIn(before, path) !== digestIn(after, path)).sort() };
}

/**
 * Collapses crowded folders, then the deepest levels, into one entry each. Whole folders are collapsed, so one new file
 * rarely changes which are.
 */
export function foldEntries(entries: readonly Entry[], most = MAX_FILES, crowd = MAX_IN_A_FOLDER) {
  const placed = entries.map((entry) => ({ entry, folders: ["./", ...foldersOf(entry.path)] }));
  const counts = new Map<string | undefined, number>();
  for (const { folders } of placed) counts.set(folders.at(-1), (counts.get(folders.at(-1)) ?? 0) + 1);
  const isCrowded = (folders: string[]): boolean => (counts.get(folders.at(-1)) ?? 0) > crowd;
  const depths = placed
    .filter(({ folders }) => !isCrowded(folders))
    .map(({ folders }) => folders.length)
    .sort((a, b) => a - b);
  const tooDeep = depths[most] ?? Number.POSITIVE_INFINITY;
  const single: Entry[] = [];
  const folded = new Map<string, Entry[]>();
  for (const { entry, folders } of placed) {
    if (!isCrowded(folders) && folders.length < tooDeep) single.push(entry);
    else {
      const folder = folders.slice(0, tooDeep).at(-1) as string;
      const group = folded.get(folder);
      if (group) group.push(entry);
      else folded.set(folder, [entry]);
    }
  }
  return { single, folded };
}

const outline = ({ path, kind, stat }: Entry): string => `${path}\0${kind} ${stat?.bytes} ${stat?.modified}\0`;

/** Reads only the files that may have changed since the last time, and keeps the text of those that did. */
async function hashFiles(sandbox: Sandbox, entries: readonly Entry[]): Promise<Map<string, string>> {
  const known = remembered.get(sandbox);
  const hashes = new Map<string, string>();
  const unknown: string[] = [];
  for (const { path, stat } of entries) {
    const last = known?.get(path);
    if (last && last.identity === stat?.identity) hashes.set(path, last.hash);
    // A name that is not UTF-8 cannot be sent back to the sandbox.
    else if ((stat?.bytes ?? 0) <= HASHED_BYTES && !path.includes("\uFFFD")) unknown.push(path);
  }
  for (const [path, digest] of await digestsOf(sandbox, FILE_DIGESTS, unknown)) {
    if (digest !== UNREADABLE) hashes.set(path, digest.replace(/^\\/, "").slice(0, HASH_LENGTH));
  }
  const read = entries.flatMap(({ path, stat }) => {
    const hash = hashes.get(path);
    return hash ? [{ path, hash, bytes: stat?.bytes ?? 0, identity: stat?.settled ? stat.identity : null }] : [];
  });
  const fresh = read.filter(({ path, hash, bytes }) => known?.get(path)?.hash !== hash && bytes < TEXT_BYTES);
  let total = 0;
  const kept = fresh
    .sort((a, b) => a.bytes - b.bytes)
    .filter(({ bytes }) => {
      total += bytes;
      return total <= KEPT_BYTES;
    });
  await keepTexts(sandbox, kept);
  remembered.set(sandbox, new Map(read.map((file) => [file.path, file])));
  return hashes;
}

/**
 * Snapshots the work directory by reading its files. Git is not used, because the worker can alter its state and an
 * image may lack it.
 */
export async function takeSnapshot(sandbox: Sandbox): Promise<Snapshot> {
  const { single, folded } = foldEntries(await listFiles(sandbox));
  const hashes = await hashFiles(
    sandbox,
    single.filter(({ kind }) => kind !== "link"),
  );
  const unseenLinks = single.filter(({ kind, stat }) => kind === "link" && !stat).map(({ path }) => path);
  const targets = new Map(await digestsOf(sandbox, LINK_DIGESTS, unseenLinks));
  const digestOf = (entry: Entry): string => {
    const { path, kind, stat } = entry;
    if (kind === "link") return `${hashBytes(stat?.target ?? targets.get(path) ?? "")} link`;
    return (hashes.get(path) ?? `${hashBytes(outline(entry))} unread`) + (kind === "executable" ? " executable" : "");
  };
  const files = [
    ...single.map((entry) => [entry.path, digestOf(entry)]),
    ...[...folded].map(([folder, inside]) => [folder, `${hashBytes(inside.map(outline).join(""))} folder`]),
  ];
  return { id: hashBytes(JSON.stringify(files)), files: Object.fromEntries(files) };
}
