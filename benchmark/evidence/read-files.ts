// Reads listed files with the sandbox's own cat, many to a command.
import { asArgument } from "../../harness/sandboxes/digests.js";
import { FileError, type Terminal } from "../../harness/sandboxes/sandbox.js";
import { quote } from "../../lib/text/shell-quote.js";
import type { ListedFile } from "./listing.js";

const TIMEOUT_MS = 120_000;
/** A command is one argument of bash's, which Linux limits to 128 KiB. */
const BATCH_BYTES = 64_000;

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
