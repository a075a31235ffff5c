import { mkdir, symlink, writeFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { z } from "zod";
import { InputError } from "../../../lib/errors.js";
import type { FileEntry } from "../../../lib/files/tree.js";
import { hashBytes } from "../../../lib/hash.js";

// A bundle is gzip of one line of JSON, and then the bytes of the files that the line lists. Unlike tar, it has no
// place for times, owners or devices.

export interface Bundle {
  /** The hash of `bytes`. */
  hash: string;
  bytes: Uint8Array;
}

/** Half of the largest value that Redis accepts. The limit applies before compression. */
export const MAX_BUNDLE_BYTES = 256 * 2 ** 20;

export const nameSchema = z.string().refine((name) => !/^\.{0,2}$|[/\0]/.test(name), "not the name of a file");

const headSchema = z.object({
  label: z.unknown(),
  files: z.array(
    z.object({
      path: z.string().refine((path) => path.split("/").every((name) => nameSchema.safeParse(name).success)),
      kind: z.enum(["file", "directory", "link"]),
      executable: z.boolean(),
      size: z.int().nonnegative(),
    }),
  ),
});

export function tooLarge(what: string): InputError {
  return new InputError(
    `${what} holds more than ${MAX_BUNDLE_BYTES / 2 ** 20} MiB, which is the most that can be sent to workers. ` +
      "Put its large files in an image that the workers can pull, or run it without --queue.",
  );
}

export async function encodeBundle(what: string, label: unknown, files: readonly FileEntry[] = []): Promise<Bundle> {
  const listed = files.map(({ path, kind, executable, bytes }) => ({
    path,
    kind,
    executable: executable && kind === "file",
    size: bytes.length,
  }));
  const parts = [Buffer.from(`${JSON.stringify({ label, files: listed })}\n`), ...files.map(({ bytes }) => bytes)];
  if (parts.reduce((sum, { length }) => sum + length, 0) > MAX_BUNDLE_BYTES) throw tooLarge(what);
  const bytes = await promisify(gzip)(Buffer.concat(parts));
  return { hash: hashBytes(bytes), bytes };
}

export async function decodeBundle({
  hash,
  bytes,
}: Bundle): Promise<{ label: unknown; files: FileEntry[]; size: number }> {
  if (hashBytes(bytes) !== hash) throw new Error("its bytes do not have that hash");
  const whole = await promisify(gunzip)(bytes, { maxOutputLength: MAX_BUNDLE_BYTES });
  let offset = whole.indexOf("\n") + 1;
  const head = headSchema.safeParse(JSON.parse(whole.toString("utf8", 0, offset))).data;
  if (!head) throw new Error("its list of files is malformed, or has a path that leaves its folder");
  const files = head.files.map(({ size, ...file }) => {
    offset += size;
    return { ...file, bytes: whole.subarray(offset - size, offset) };
  });
  if (offset !== whole.length) throw new Error("its files are not of the listed sizes");
  return { label: head.label, files, size: whole.length };
}

/** Makes the folder. Each entry is new and lies in a folder that was made here, so no link is ever followed. */
export async function writeTree(folder: string, files: readonly FileEntry[]): Promise<void> {
  await mkdir(folder);
  const made = new Set(["."]);
  for (const { path, kind, bytes, executable } of files) {
    if (!made.has(posix.dirname(path))) throw new Error(`${JSON.stringify(path)} lies in none of its folders`);
    const place = join(folder, path);
    if (kind === "file") await writeFile(place, bytes, { flag: "wx", mode: executable ? 0o755 : 0o644 });
    else if (kind === "link") await symlink(Buffer.from(bytes), place);
    else {
      await mkdir(place);
      made.add(path);
    }
  }
}
