import { createHash } from "node:crypto";
import { InfrastructureError } from "../../lib/errors.js";
import type { Terminal } from "./sandbox.js";

export const UNREADABLE = "unreadable";
export const LISTING_BYTES = 64 * 2 ** 20;

export const SUM = `sum=sha256sum; type $sum >/dev/null 2>&1 || sum="shasum -a 256"`;
/** sha256sum escapes odd names, so the digests are matched to the files by their order. */
export const FILE_DIGESTS = `${SUM}; xargs -0 $sum`;
/** A link's digest covers both the path that it points to and the content of the file there. */
export const LINK_DIGESTS = `${SUM}; while IFS= read -r -d '' link; do
{ readlink "$link"; [ -f "$link" ] && cat "$link"; } | $sum; done`;

/** What FILE_DIGESTS gives for a file with this content. */
export const sha256 = (bytes: Uint8Array): string => createHash("sha256").update(bytes).digest("hex");

/** Keeps a name that starts with a dash from being read as an option. */
export const asArgument = (path: string): string => (path.startsWith("/") ? path : `./${path}`);

export async function digestsOf(
  terminal: Terminal,
  script: string,
  paths: readonly string[],
): Promise<[string, string][]> {
  if (paths.length === 0) return [];
  const stdin = Buffer.from(paths.map((path) => `${asArgument(path)}\0`).join(""));
  const { stdout, stderr, exitCode } = await terminal.exec(script, { stdin, maxBytes: LISTING_BYTES });
  if (exitCode === 127) throw new InfrastructureError("grader", `Cannot hash files: ${stderr}`);
  const lines = stdout.split("\n").slice(0, -1);
  if (lines.length === paths.length) return paths.map((path, index) => [path, lines[index]?.match(/\w+/)?.[0] ?? ""]);
  if (paths.length === 1) return paths.map((path) => [path, UNREADABLE]);
  // An unreadable file prints no line, so digests cannot be matched to paths by order. Bisect to find that file.
  const half = paths.length >> 1;
  const first = await digestsOf(terminal, script, paths.slice(0, half));
  return [...first, ...(await digestsOf(terminal, script, paths.slice(half)))];
}
