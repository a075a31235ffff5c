// Lists and reads a sandbox's files with its own find, stat and cat. No git is involved, and nothing runs on the host.
import { asArgument, LISTING_BYTES } from "../../harness/sandboxes/digests.js";
import { FileError, type Terminal } from "../../harness/sandboxes/sandbox.js";
import type { FileEntry } from "../../lib/files/tree.js";
import { quote } from "../../lib/text/shell-quote.js";

export interface ListedFile {
  path: string;
  kind: FileEntry["kind"];
  mode: number;
  size: number;
  /** In seconds since 1970. */
  modified: number;
  /** The time of the last change to its content or metadata, which no program can set. It is only ever compared. */
  changed: string;
}

export interface Listing {
  files: Map<string, ListedFile>;
  /** What could not be listed, in the words of `find`. */
  errors: string;
}

const TIMEOUT_MS = 120_000;
/** A command is one argument of bash's, which Linux limits to 128 KiB. */
const BATCH_BYTES = 64_000;
const KINDS: Record<number, FileEntry["kind"]> = { 4: "directory", 8: "file", 10: "link" };

/** A path cannot end in two slashes, so they end an entry whatever its name holds. */
const DEFINE_STAT = `stat=(stat -c '%f|%s|%Y|%z|%n//')
[[ $OSTYPE != darwin* ]] || stat=(/usr/bin/stat -f '%Xp|%z|%m|%Fc|%N//')`;
const ENTRY = /^([\da-f]+)\|(\d+)\|(-?\d+)\|([^|]+)\|(?:\.\/)?(.+)$/is;

async function list(terminal: Terminal, command: string, signal: AbortSignal): Promise<Listing> {
  const options = { inline: true, maxBytes: LISTING_BYTES, timeoutMs: TIMEOUT_MS, signal };
  const { stdout, stderr, exitCode } = await terminal.exec(`(export TZ=UTC0; ${DEFINE_STAT}\n${command})`, options);
  if (exitCode === null) throw new FileError("listing the files did not finish");
  if (Buffer.byteLength(stdout) > LISTING_BYTES) throw new FileError("there are too many files to list");
  const files = new Map<string, ListedFile>();
  for (const entry of stdout.split("//\n")) {
    const [, hex = "", size, modified, changed = "", path] = ENTRY.exec(entry) ?? [];
    const bits = Number.parseInt(hex, 16);
    const kind = KINDS[bits >> 12];
    if (!path || !kind) continue;
    files.set(path, { path, kind, mode: bits & 0o7777, size: Number(size), modified: Number(modified), changed });
  }
  return { files, errors: stderr };
}

/** All that is in the work directory, without pipes, sockets and devices. */
export async function listWorkspace(terminal: Terminal, workdir: string, signal: AbortSignal): Promise<Listing> {
  const system = workdir === "/" ? ["proc", "sys", "dev"].map((name) => `-path ./${name} -prune -o`).join(" ") : "";
  const listing = await list(terminal, `find . ${system} -exec "\${stat[@]}" {} +`, signal);
  if (!listing.files.delete(".")) throw new FileError(listing.errors.trim().slice(0, 200) || "nothing was listed");
  return listing;
}

/** A file, or a folder with all that is in it. It is empty if there is none. */
export function listTree(terminal: Terminal, path: string, signal: AbortSignal): Promise<Listing> {
  return list(terminal, `find ${quote(path)} -exec "\${stat[@]}" {} +`, signal);
}

/** The entries that bash's `globs` match, without what is in them. */
export function listMatches(terminal: Terminal, globs: string, signal: AbortSignal): Promise<Listing> {
  return list(terminal, `shopt -s nullglob dotglob; "\${stat[@]}" ${globs}`, signal);
}

/** Splits paths into groups that each fit one command. */
export function inBatches<Item extends { path: string }>(items: readonly Item[]): Item[][] {
  const batches: Item[][] = [];
  let room = 0;
  for (const item of items) {
    const bytes = Buffer.byteLength(quote(item.path)) + 5;
    if (bytes > room) {
      batches.push([]);
      room = BATCH_BYTES;
    }
    batches.at(-1)?.push(item);
    room -= bytes;
  }
  return batches;
}

export const asArguments = (items: readonly { path: string }[]): string =>
  items.map(({ path }) => quote(asArgument(path))).join(" ");

/** Reads files, or links, in one stream that their known sizes divide. */
async function readBatch(terminal: Terminal, files: ListedFile[], signal: AbortSignal): Promise<[string, Buffer][]> {
  const areLinks = files[0]?.kind === "link";
  // readlink ends each target with a newline.
  const gap = areLinks ? 1 : 0;
  const total = files.reduce((sum, { size }) => sum + size + gap, 0);
  const print = areLinks
    ? `(for link in ${asArguments(files)}; do readlink "$link"; done)`
    : `cat ${asArguments(files)}`;
  const chunks: Uint8Array[] = [];
  const { exitCode } = await terminal.exec(`${print} | head -c ${total + 1}`, {
    inline: true,
    timeoutMs: TIMEOUT_MS,
    signal,
    onOutput: (stream, bytes) => stream === "stdout" && chunks.push(bytes),
  });
  if (exitCode === null) throw new FileError("reading the files did not finish");
  const bytes = Buffer.concat(chunks);
  if (bytes.length === total) {
    let end = 0;
    return files.map(({ path, size }) => {
      const start = end;
      end += size + gap;
      return [path, bytes.subarray(start, start + size)];
    });
  }
  if (files.length === 1) return [];
  // One of them is unreadable, or has changed since it was listed. Bisect to find it.
  const half = files.length >> 1;
  const first = await readBatch(terminal, files.slice(0, half), signal);
  return [...first, ...(await readBatch(terminal, files.slice(half), signal))];
}

/** Each file's bytes and each link's target, by path. One that cannot be read is left out. */
export async function readFiles(
  terminal: Terminal,
  files: readonly ListedFile[],
  signal: AbortSignal,
): Promise<Map<string, Buffer>> {
  const contents = new Map<string, Buffer>();
  for (const kind of ["file", "link"]) {
    for (const batch of inBatches(files.filter((file) => file.kind === kind))) {
      for (const [path, bytes] of await readBatch(terminal, batch, signal)) contents.set(path, bytes);
    }
  }
  return contents;
}

/** Those that fit in `bytes` together, taken in order. One that does not fit leaves its room to the next. */
export function thoseThatFit<File extends { kind: string; size: number }>(
  files: readonly File[],
  bytes: number,
): File[] {
  let room = bytes;
  return files.filter(({ kind, size }) => {
    if (kind === "directory" || size > room) return false;
    room -= size;
    return true;
  });
}
