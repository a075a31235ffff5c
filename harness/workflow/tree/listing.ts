import { LISTING_BYTES } from "../../sandboxes/digests.js";
import type { Sandbox } from "../../sandboxes/sandbox.js";

export interface Entry {
  path: string;
  kind: "file" | "executable" | "link";
  /** Null where `find` is not GNU's, which alone can print it. */
  stat: { bytes: number; modified: string; identity: string; settled: boolean; target: string } | null;
}

export const TEXTS_FOLDER = ".harness-lab-texts";

const LEFT_OUT = [
  ...[".git", ".hg", ".svn", ".harness-lab", TEXTS_FOLDER, "node_modules", "site-packages", ".venv", ".tox", ".nox"],
  ...["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".cache", ".npm", ".gradle"],
  ...[".next", ".turbo", ".parcel-cache", ".nyc_output", ".eslintcache", ".DS_Store", "*.pyc"],
];
/** System folders to skip when the work directory is `/`. */
const SYSTEM = [
  ...["proc", "sys", "dev", "run", "tmp", "logs", "bin", "sbin", "lib", "lib64", "var/cache", "var/lib", "var/log"],
  ...["var/tmp", "usr/bin", "usr/sbin", "usr/lib", "usr/libexec", "usr/include", "usr/share/doc", "usr/share/man"],
  ...["usr/share/locale", "usr/local/lib", "usr/local/include"],
];
/** A folder that holds one of these is a virtual environment or a cache, whatever its name. */
const MARKER = /^(.+\/)(?:pyvenv\.cfg|CACHEDIR\.TAG|conda-meta\/history)$/;
/** Some file systems have timestamps this coarse, so a newer file could change again without its timestamp changing. */
const SETTLING_SECONDS = 3;
const LISTING_MS = 120_000;

/** Prints the time, then for each file its facts, its path and a link's target, each ended by a NUL. */
function script(workdir: string): string {
  const tests = [
    ...LEFT_OUT.map((name) => `-name '${name}'`),
    ...(workdir === "/" ? SYSTEM.map((path) => `-path ./${path}`) : []),
  ];
  const walk = `find . \\( ${tests.join(" -o ")} \\) -prune -o`;
  const print = (facts: string): string => `-exec printf '${facts}\\0%s\\0\\0' {} +`;
  return `printf '%s\\0' "$(date +%s)"
if find . -maxdepth 0 -printf '' 2>/dev/null
then ${walk} \\( -type f -o -type l \\) -printf '%y %m %s %T@ %C@ %i\\0%p\\0%l\\0'
else ${walk} -type l ${print("l 0")} -o -type f -perm -100 ${print("f 700")} -o -type f ${print("f 600")}
fi | head -c ${LISTING_BYTES / 2}`;
}

/** The folders above a path, outermost first, each with its closing slash. */
export function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
}

/** The project's own files and links, by path. */
export async function listFiles(sandbox: Sandbox): Promise<Entry[]> {
  const { stdout } = await sandbox.exec(script(sandbox.workdir), { maxBytes: LISTING_BYTES, timeoutMs: LISTING_MS });
  const [now, ...fields] = stdout.split("\0");
  const entries: Entry[] = [];
  for (let at = 0; at + 3 < fields.length; at += 3) {
    const [facts = "", path = "", target = ""] = fields.slice(at, at + 3);
    const [type, mode = "", bytes, modified = "", changed] = facts.split(" ");
    const fileKind = Number.parseInt(mode, 8) & 0o100 ? "executable" : "file";
    const kind = type === "l" ? "link" : fileKind;
    const settled = Number(changed) < Number(now) - SETTLING_SECONDS;
    const stat = bytes ? { bytes: Number(bytes), modified, identity: facts, settled, target } : null;
    entries.push({ path: path.slice("./".length), kind, stat });
  }
  const marked = new Set(entries.flatMap(({ path }) => MARKER.exec(path)?.[1] ?? []));
  return entries
    .filter(({ path }) => !sandbox.isHidden?.(path))
    .filter(({ path }) => marked.size === 0 || !foldersOf(path).some((folder) => marked.has(folder)))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}
