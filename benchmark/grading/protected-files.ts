import picomatch from "picomatch";
import {
  asArgument,
  digestsOf,
  FILE_DIGESTS,
  LINK_DIGESTS,
  LISTING_BYTES,
  sha256,
} from "../../harness/sandboxes/digests.js";
import type { Sandbox, Terminal } from "../../harness/sandboxes/sandbox.js";
import { globMatcher } from "../../lib/glob.js";
import { quote } from "../../lib/text/shell-quote.js";
import type { Task } from "../task.js";
import { rootOf } from "../trial/setup-workspace.js";

/** The protected files before the agent worked, by path. */
export interface ProtectedFiles {
  digests: ReadonlyMap<string, string>;
  /** The contents of the text files, so that they can be restored after a harmless edit. */
  contents: ReadonlyMap<string, Buffer>;
}

export const NO_PROTECTED_FILES: ProtectedFiles = { digests: new Map(), contents: new Map() };

const MAX_KEPT_BYTES = { each: 2 ** 20, all: 32 * 2 ** 20 };
/** `read` succeeds when it meets a NUL or its limit, and such a file is printed as empty. */
const PRINT_TEXTS = `LC_ALL=C room=${MAX_KEPT_BYTES.all}; while ((room > 0)) && IFS= read -r -d '' path; do text=
if [ -f "$path" ] && [ ! -L "$path" ] && IFS= read -r -d '' -n ${MAX_KEPT_BYTES.each} text <"$path"; then text=; fi
printf '%s\\0' "$text"; ((room -= \${#text})); done`;

/** Running the tests writes these, which is not the agent changing a test. */
const CACHES = /(^|\/)(__pycache__|\.pytest_cache)\//;

/** Makes the globs inside the work directory relative to it, and separates the exceptions, which start with !. */
function splitGlobs(globs: readonly string[], workdir: string): { included: string[]; excepted: string[] } {
  const prefix = `${workdir.replace(/\/$/, "")}/`;
  const tidy = (glob: string): string => {
    const relative = `${glob}/`.startsWith(prefix) ? glob.slice(prefix.length) : glob;
    return relative.replace(/^\.(\/|$)/, "").replace(/(?<!\/)\/+$/, "") || "**";
  };
  return {
    included: globs.filter((glob) => !glob.startsWith("!")).map(tidy),
    excepted: globs.filter((glob) => glob.startsWith("!")).map((glob) => tidy(glob.slice(1))),
  };
}

/** A glob that names a folder protects all that is in it. */
export function protectedMatcher(globs: readonly string[], workdir: string): (path: string) => boolean {
  const { included, excepted } = splitGlobs(globs, workdir);
  const withContent = (some: string[]): string[] => some.flatMap((glob) => [glob, `${glob}/**`]);
  const matches = globMatcher(withContent(included), { dot: true, ignore: withContent(excepted) });
  return (path) => path !== "" && matches(path);
}

/** Whether a glob is this very path, so that the task forbids the file even where it is absent. */
export function isNamedOutright(path: string, globs: readonly string[], workdir: string): boolean {
  return splitGlobs(globs, workdir).included.includes(path);
}

/** Prints f for a file, l for a link or x for anything else, then its path. A base that is a link is also entered. */
function listing(bases: readonly string[]): string {
  const print = (kind: string): string => `-exec printf '${kind}%s\\0' {} +`;
  const baseArguments = bases.map((base) => quote(asArgument(base))).join(" ");
  return `find -H ${baseArguments} ! -type d \\( -type f ${print("f")} -o -type l ${print("l")} -o ${print("x")} \\)
for base in ${baseArguments}; do [ -L "$base" ] && printf 'l%s\\0' "$base"; done`;
}

/**
 * The digest of each protected file. It is computed from the files and not by git, whose state the agent can change.
 */
export async function protectedDigests(
  terminal: Terminal,
  globs: readonly string[],
  workdir: string,
): Promise<Map<string, string>> {
  const bases = new Set(splitGlobs(globs, workdir).included.map((glob) => picomatch.scan(glob).base));
  if (bases.size === 0) return new Map();
  const isProtected = protectedMatcher(globs, workdir);
  const { stdout } = await terminal.exec(listing([...bases]), { maxBytes: LISTING_BYTES });
  const found = new Map<string, string>();
  for (const [, kind = "", path = ""] of stdout.matchAll(/([flx])(?:\.\/+)?([^\0]*)\0/g)) {
    if (isProtected(path) && !CACHES.test(path)) found.set(path, kind);
  }
  const ofKind = (kind: string): string[] => [...found.keys()].filter((path) => found.get(path) === kind);
  return new Map([
    ...ofKind("x").map((path): [string, string] => [path, "not a regular file"]),
    ...(await digestsOf(terminal, FILE_DIGESTS, ofKind("f"))),
    ...(await digestsOf(terminal, LINK_DIGESTS, ofKind("l"))),
  ]);
}

async function textsOf(terminal: Terminal, paths: readonly string[]): Promise<Map<string, Buffer>> {
  if (paths.length === 0) return new Map();
  // A command's result is decoded, and these bytes must stay as they are.
  const chunks: Uint8Array[] = [];
  await terminal.exec(PRINT_TEXTS, {
    stdin: Buffer.from(paths.map((path) => `${asArgument(path)}\0`).join("")),
    onOutput: (stream, bytes) => stream === "stdout" && chunks.push(bytes),
  });
  const output = Buffer.concat(chunks);
  const texts = new Map<string, Buffer>();
  let start = 0;
  for (const path of paths) {
    const end = output.indexOf(0, start);
    if (end < 0) break;
    texts.set(path, output.subarray(start, end));
    start = end + 1;
  }
  return texts;
}

/** Reads as root, like the check at the end. Otherwise a file that the agent cannot read would seem to have changed. */
export async function digestsAtStart(task: Task, sandbox: Sandbox): Promise<ProtectedFiles> {
  const root = rootOf(task, sandbox);
  const digests = await protectedDigests(root, task.protectedGlobs, sandbox.workdir);
  const texts = await textsOf(root, [...digests.keys()]);
  return { digests, contents: new Map([...texts].filter(([path, bytes]) => sha256(bytes) === digests.get(path))) };
}

/** The files that were edited, removed or added. */
export function changedFiles(before: ReadonlyMap<string, string>, after: ReadonlyMap<string, string>): string[] {
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((path) => before.get(path) !== after.get(path))
    .sort();
}
