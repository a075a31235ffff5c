// Lists a sandbox's files with its own find and stat. No git is involved, and nothing runs on the host.
import { LISTING_BYTES } from "../../harness/sandboxes/digests.js";
import { type ExecOptions, type ExecResult, FileError, type Terminal } from "../../harness/sandboxes/sandbox.js";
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

/** A listing as the sandbox printed it. A trial keeps this form, which takes far less memory than the parsed one. */
export interface RawListing {
  output: Buffer;
  errors: string;
}

const TIMEOUT_MS = 120_000;
const TOO_MANY = "there are too many files to list";
const KINDS: Record<number, FileEntry["kind"]> = { 4: "directory", 8: "file", 10: "link" };

/** A path cannot end in two slashes, so they end an entry whatever its name holds. */
const DEFINE_STAT = `stat=(stat -c '%f|%s|%Y|%z|%n//')
[[ $OSTYPE != darwin* ]] || stat=(/usr/bin/stat -f '%Xp|%z|%m|%Fc|%N//')`;
const ENTRY_END = "//\n";
const ENTRY = /^([\da-f]+)\|(\d+)\|(-?\d+)\|([^|]+)\|(?:\.\/)?(.+)$/is;

async function runListing(terminal: Terminal, command: string, options: ExecOptions): Promise<ExecResult> {
  const script = `(export TZ=UTC0; ${DEFINE_STAT}\n${command})`;
  const result = await terminal.exec(script, { ...options, inline: true, timeoutMs: TIMEOUT_MS });
  if (result.exitCode === null) throw new FileError("listing the files did not finish");
  return result;
}

/** Only for relative paths, since a sandbox's path mapping does not apply to raw output. */
async function listRaw(terminal: Terminal, command: string, signal: AbortSignal): Promise<RawListing> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  const { stderr } = await runListing(terminal, command, {
    signal,
    onOutput(stream, bytes) {
      if (stream !== "stdout") return;
      length += bytes.length;
      if (length <= LISTING_BYTES) chunks.push(bytes);
    },
  });
  if (length > LISTING_BYTES) throw new FileError(TOO_MANY);
  return { output: Buffer.concat(chunks), errors: stderr };
}

function* linesOf({ output }: RawListing): Generator<string> {
  let start = 0;
  for (let end = output.indexOf(ENTRY_END); end >= 0; end = output.indexOf(ENTRY_END, start)) {
    yield output.toString("utf8", start, end);
    start = end + ENTRY_END.length;
  }
}

function* parseLines(lines: Iterable<string>): Generator<ListedFile> {
  for (const line of lines) {
    const [, hex = "", size, modified, changed = "", path] = ENTRY.exec(line) ?? [];
    const bits = Number.parseInt(hex, 16);
    const kind = KINDS[bits >> 12];
    if (!path || !kind || path === ".") continue;
    yield { path, kind, mode: bits & 0o7777, size: Number(size), modified: Number(modified), changed };
  }
}

function listingOf(lines: Iterable<string>, errors: string): Listing {
  const files = new Map<string, ListedFile>();
  for (const file of parseLines(lines)) files.set(file.path, file);
  return { files, errors };
}

export const filesIn = (listing: RawListing): Iterable<ListedFile> => parseLines(linesOf(listing));

/** Two listings of one folder, without the entries that are the same in both. */
export function withoutCommonEntries(start: RawListing, end: RawListing): [start: Listing, end: Listing] {
  const onlyAtStart = new Set(linesOf(start));
  const onlyAtEnd: string[] = [];
  for (const line of linesOf(end)) if (!onlyAtStart.delete(line)) onlyAtEnd.push(line);
  return [listingOf(onlyAtStart, start.errors), listingOf(onlyAtEnd, end.errors)];
}

async function list(terminal: Terminal, command: string, signal: AbortSignal): Promise<Listing> {
  const { stdout, stderr } = await runListing(terminal, command, { maxBytes: LISTING_BYTES, signal });
  if (Buffer.byteLength(stdout) > LISTING_BYTES) throw new FileError(TOO_MANY);
  return listingOf(stdout.split(ENTRY_END), stderr);
}

/** All that is in the work directory. Pipes, sockets and devices are passed over when it is parsed. */
export async function listWorkspaceRaw(terminal: Terminal, workdir: string, signal: AbortSignal): Promise<RawListing> {
  const system = workdir === "/" ? ["proc", "sys", "dev"].map((name) => `-path ./${name} -prune -o`).join(" ") : "";
  const raw = await listRaw(terminal, `find . ${system} -exec "\${stat[@]}" {} +`, signal);
  if (!raw.output.includes(`|.${ENTRY_END}`))
    throw new FileError(raw.errors.trim().slice(0, 200) || "nothing was listed");
  return raw;
}

export async function listWorkspace(terminal: Terminal, workdir: string, signal: AbortSignal): Promise<Listing> {
  const raw = await listWorkspaceRaw(terminal, workdir, signal);
  return listingOf(linesOf(raw), raw.errors);
}

/** A file, or a folder with all that is in it. It is empty if there is none. */
export function listTree(terminal: Terminal, path: string, signal: AbortSignal): Promise<Listing> {
  return list(terminal, `find ${quote(path)} -exec "\${stat[@]}" {} +`, signal);
}

/** The entries that bash's `globs` match, without what is in them. */
export function listMatches(terminal: Terminal, globs: string, signal: AbortSignal): Promise<Listing> {
  return list(terminal, `shopt -s nullglob dotglob; "\${stat[@]}" ${globs}`, signal);
}
