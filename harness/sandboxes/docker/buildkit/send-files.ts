import { posix } from "node:path";
import { chunksOf, sizeOf } from "../../../../lib/files/content.js";
import type { TreeFile } from "../../../../lib/files/tree.js";

/** A message of fsutil, the protocol by which BuildKit copies a folder from its client. */
export interface Packet {
  type: number;
  stat?: { path: string; mode: number; size: number; modTime: string; link: string };
  /** A file's position in the listing. */
  id?: number;
  data?: Uint8Array;
}

const [STAT, REQUEST, DATA, FINISH] = [0, 1, 2, 3];
/** Go's file modes. */
const MODES = { directory: 2 ** 31 + 0o755, link: 2 ** 27 + 0o777, file: 0o644, executable: 0o755 };
/** 2020-01-01 in nanoseconds, as for every file that we upload. */
const MODIFIED = "1577836800000000000";
const PACKET_BYTES = 2 ** 16;

/** BuildKit wants every folder listed, each followed by its entries in byte order. */
function inWalkOrder(files: readonly TreeFile[]): TreeFile[] {
  const entries = new Map(files.map((file) => [file.path, file]));
  // The loop also visits the folders that it adds.
  for (const child of entries.keys()) {
    const path = posix.dirname(child);
    if (path === "." || entries.has(path)) continue;
    entries.set(path, { path, kind: "directory", bytes: new Uint8Array(), executable: true });
  }
  const sortKey = ({ path }: TreeFile): Buffer => Buffer.from(path.replaceAll("/", "\0"));
  return [...entries.values()].sort((a, b) => Buffer.compare(sortKey(a), sortKey(b)));
}

function statOf(file: TreeFile): Packet["stat"] {
  const mode = MODES[file.kind === "file" && file.executable ? "executable" : file.kind];
  const link = file.kind === "link" ? Buffer.from(file.bytes).toString() : "";
  return { path: file.path, mode, size: sizeOf(file), modTime: MODIFIED, link };
}

/** Lists the files, then answers each request for one. A packet with no content ends the listing, and each file. */
export async function* sendFiles(files: readonly TreeFile[], requests: AsyncIterable<Packet>): AsyncGenerator<Packet> {
  const listed = inWalkOrder(files);
  for (const file of listed) yield { type: STAT, stat: statOf(file) };
  yield { type: STAT };
  for await (const { type, id = 0 } of requests) {
    if (type !== REQUEST) break;
    const file = listed[id];
    for (const chunk of file ? chunksOf(file) : []) {
      for (let start = 0; start < chunk.length; start += PACKET_BYTES) {
        yield { type: DATA, id, data: chunk.subarray(start, start + PACKET_BYTES) };
      }
    }
    yield { type: DATA, id };
  }
  yield { type: FINISH };
}
