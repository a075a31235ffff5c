import { posix } from "node:path";
import { quote } from "../../lib/text/shell-quote.js";
import type { Sandbox } from "../sandboxes/sandbox.js";

export interface StaticSite {
  root: string;
  pages: string[];
}

const DEFAULT_ROOTS = [".", "dist", "build", "out", "_site", "public", "site", "www", "web", "static", "src", "docs"];
/** HTML in these folders is a template, a report or third-party code, so it is not the project's site. */
const SKIPPED_FOLDERS =
  "node_modules vendor venv coverage htmlcov templates views partials includes test tests fixtures";
const MAX_CHANGED_PAGES = 2;

const urlOf = (file: string): string =>
  `/${file.split("/").map(encodeURIComponent).join("/")}`.replace(/\/index\.html$/, "/");

/** `files` are the project's HTML files. An index.html in `unbuilt` loads sources that need a bundler. */
export function chooseSite(
  files: readonly string[],
  changed: readonly string[],
  given: string | null,
  unbuilt: readonly string[] = [],
): StaticSite | null {
  const rank = (file: string): number => {
    const position = DEFAULT_ROOTS.indexOf(posix.dirname(file));
    return (unbuilt.includes(file) ? 1000 : 0) + (position < 0 ? 100 + file.split("/").length : position);
  };
  const ranked = files.toSorted().sort((a, b) => rank(a) - rank(b));
  const front = ranked.find((file) => posix.basename(file) === "index.html") ?? ranked.find((file) => rank(file) < 100);
  const root = given ?? (front && posix.dirname(front));
  if (!root) return null;
  const below = (paths: readonly string[]): string[] =>
    root === "."
      ? [...paths]
      : paths.filter((path) => path.startsWith(`${root}/`)).map((path) => path.slice(root.length + 1));
  const own = below(files.toSorted());
  const edited = below(changed).filter((file) => own.includes(file));
  const first = own.includes("index.html") ? "index.html" : (edited[0] ?? own[0]);
  if (!first) return null;
  const others = edited.filter((file) => file !== first).slice(0, MAX_CHANGED_PAGES);
  return { root, pages: [first, ...others].map(urlOf) };
}

/** Finds the folder to serve and the pages to capture: the front page, then changed ones. Null if there is no page. */
export async function findSite(
  sandbox: Sandbox,
  changed: readonly string[],
  given: string | null,
  signal: AbortSignal,
): Promise<StaticSite | null> {
  const root = given && (posix.relative(sandbox.workdir, posix.resolve(sandbox.workdir, given)) || ".");
  const skipped = [".?*", ...SKIPPED_FOLDERS.split(" ")].map((name) => `-name '${name}'`).join(" -o ");
  const list = `find -H ${quote(`./${root ?? ""}`)} -mindepth 1 -maxdepth 4 \\( ${skipped} \\) -prune -o \
\\( -name '*.html' -o -name '*.htm' \\) ! -type d -print | LC_ALL=C sort | head -n 2000`;
  const sources = `grep -lE '<script[^>]+src=[^ >]+\\.(tsx?|jsx)\\b|src=./src/main\\.js|%PUBLIC_URL%' index.html */index.html`;
  const linesOf = async (command: string): Promise<string[]> => {
    const { stdout } = await sandbox.exec(command, { signal, timeoutMs: 60_000, maxBytes: 2 ** 20 });
    return stdout
      .split("\n")
      .filter(Boolean)
      .map((line) => posix.normalize(line));
  };
  return chooseSite(await linesOf(list), changed, root, await linesOf(sources));
}
