import picomatch from "picomatch";
import { asArgument, digestsOf, FILE_DIGESTS, LINK_DIGESTS, LISTING_BYTES } from "../harness/sandboxes/digests.js";
import type { Sandbox, Terminal } from "../harness/sandboxes/sandbox.js";
import { quote } from "../harness/shell-quote.js";
import { rootOf } from "./furnish.js";
import { globMatcher } from "./glob.js";
import type { Task } from "./task.js";

/** Running the tests writes these, which is not the agent changing a test. */
const CACHES = /(^|\/)(__pycache__|\.pytest_cache)\//;

/** Relative where they lie in the work directory. A leading ! makes an exception. */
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

/** Prints f for a file, l for a link or x for anything else, then its path. A base that is a link is also entered. */
function listing(bases: readonly string[]): string {
  const print = (kind: string): string => `-exec printf '${kind}%s\\0' {} +`;
  const places = bases.map((base) => quote(asArgument(base))).join(" ");
  return `find -H ${places} ! -type d \\( -type f ${print("f")} -o -type l ${print("l")} -o ${print("x")} \\)
for base in ${places}; do [ -L "$base" ] && printf 'l%s\\0' "$base"; done`;
}

/** The digest of each protected file. It comes from the files themselves: git's view is the agent's to change. */
export async function protectedDigests(
  terminal: Terminal,
  globs: readonly string[],
  workdir: string,
): Promise<Map<string, string>> {
  const bases = new Set(splitGlobs(globs, workdir).included.map((glob) => picomatch.scan(glob).base));
  if (bases.size === 0) return new Map();
  const isProtected = protectedMatcher(globs, workdir);
  const { stdout } = await terminal.exec(listing([...bases]), { maxBytes: LISTING_BYTES });
  const found = new Map(stdout.split("\0").map((entry) => [entry.slice(1).replace(/^\.\/+/, ""), entry[0]]));
  const paths = [...found.keys()].filter((path) => isProtected(path) && !CACHES.test(path));
  const ofKind = (kind: string): string[] => paths.filter((path) => found.get(path) === kind);
  return new Map([
    ...ofKind("x").map((path): [string, string] => [path, "not a regular file"]),
    ...(await digestsOf(terminal, FILE_DIGESTS, ofKind("f"))),
    ...(await digestsOf(terminal, LINK_DIGESTS, ofKind("l"))),
  ]);
}

/** Taken as root, like those at the end: a file that the agent cannot read would otherwise seem to have changed. */
export function digestsAtStart(task: Task, sandbox: Sandbox): Promise<Map<string, string>> {
  return protectedDigests(rootOf(task, sandbox), task.protectedGlobs, sandbox.workdir);
}

/** The files that were edited, removed or added. */
export function changedFiles(before: ReadonlyMap<string, string>, after: ReadonlyMap<string, string>): string[] {
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((path) => before.get(path) !== after.get(path))
    .sort();
}
