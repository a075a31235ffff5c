import picomatch from "picomatch";
import { InfrastructureError } from "../harness/errors.js";
import type { Terminal } from "../harness/sandboxes/sandbox.js";
import { quote } from "../harness/sandboxes/shell.js";

/** Running the tests writes these, which is not the agent changing a test. */
const CACHES = /(^|\/)(__pycache__|\.pytest_cache)\//;
const LISTING_BYTES = 64 * 2 ** 20;

/** sha256sum escapes odd names, so the digests are matched to the files by their order. */
const DIGESTS = `sum=sha256sum; type $sum >/dev/null 2>&1 || sum="shasum -a 256"; xargs -0 $sum`;

function tidy(glob: string): string {
  return glob.replace(/^\.\//, "").replace(/\/+$/, "") || ".";
}

/** A glob that names a folder protects all that is in it. */
export function protectedMatcher(globs: readonly string[], workdir: string): (path: string) => boolean {
  if (globs.length === 0) return () => false;
  const matches = picomatch(
    relativeGlobs(globs, workdir).flatMap((glob) => [glob, `${glob}/**`]),
    { dot: true },
  );
  return (path) => matches(path);
}

function relativeGlobs(globs: readonly string[], workdir: string): string[] {
  const prefix = `${workdir.replace(/\/$/, "")}/`;
  return globs.map((glob) => tidy(glob.startsWith(prefix) ? glob.slice(prefix.length) : glob));
}

/** The digest of each protected file. It comes from the files themselves: git's view is the agent's to change. */
export async function protectedDigests(
  terminal: Terminal,
  globs: readonly string[],
  workdir: string,
): Promise<Map<string, string>> {
  if (globs.length === 0) return new Map();
  const isProtected = protectedMatcher(globs, workdir);
  const bases = new Set(relativeGlobs(globs, workdir).map((glob) => quote(`./${picomatch.scan(glob).base}`)));
  const find = `find -H ${[...bases].join(" ")} ! -type d \\( -type f -exec printf 'f%s\\0' {} + -o -exec printf 'x%s\\0' {} + \\)`;
  const { stdout } = await terminal.exec(find, { maxBytes: LISTING_BYTES });
  const found = new Map(stdout.split("\0").map((entry) => [entry.slice(1).replace(/^\.\/+/, ""), entry[0]]));
  const paths = [...found.keys()].filter((path) => path !== "" && isProtected(path) && !CACHES.test(path));
  const files = paths.filter((path) => found.get(path) === "f");
  const digests = new Map(paths.map((path) => [path, "not a regular file"]));
  if (files.length === 0) return digests;
  const stdin = Buffer.from(files.map((path) => `./${path}\0`).join(""));
  const summed = await terminal.exec(DIGESTS, { stdin, maxBytes: LISTING_BYTES });
  const lines = summed.stdout.split("\n").slice(0, -1);
  if (summed.exitCode === 127) throw new InfrastructureError("grader", `Cannot hash protected files: ${summed.stderr}`);
  // An unreadable file gives no line, and then no digest can be placed.
  files.forEach((path, index) => {
    digests.set(path, lines.length === files.length ? (lines[index]?.split(" ")[0] ?? "") : `among ${summed.stdout}`);
  });
  return digests;
}

/** The files that were edited, removed or added. */
export function changedFiles(before: ReadonlyMap<string, string>, after: ReadonlyMap<string, string>): string[] {
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((path) => before.get(path) !== after.get(path))
    .sort();
}
