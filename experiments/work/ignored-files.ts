import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../../harness/errors.js";
import { hashBytes } from "../../harness/hash.js";
import { PRIVATE_FOLDER, realPath, stateFolder, writeWhole } from "./folder.js";
import { asText, type Repository } from "./repository.js";
import { stageAll } from "./staging.js";

const MOST_FILES = 200;
const MOST_BYTES = 20 * 2 ** 20;
const REMADE = /(^|\/)(node_modules|__pycache__|\.pytest_cache|\.venv)$/;

/** The files at or under a path, or none if they are too many or too large to be anything but built or fetched. */
function smallFiles(directory: string, top: string): string[] {
  const [files, waiting] = [[] as string[], [top]];
  let bytes = 0;
  for (const path of waiting) {
    const stats = lstatSync(join(directory, path), { throwIfNoEntry: false });
    if (stats?.isDirectory()) for (const name of readdirSync(join(directory, path))) waiting.push(join(path, name));
    if (stats?.isFile()) files.push(path);
    bytes += stats?.size ?? 0;
    if (waiting.length > MOST_FILES || bytes > MOST_BYTES) return [];
  }
  return files;
}

/** Files whose changes no snapshot holds: git is told to overlook them, or they need a filter. */
async function unseenByGit(repository: Repository): Promise<string[]> {
  const tagged = await repository.list(["ls-files", "-z", "-v"]);
  const overlooked = tagged.flatMap((entry) => (/^[a-zS] /.test(entry) ? [asText(entry.slice(2))] : []));
  return [...overlooked, ...(repository.requiredFilters.length > 0 ? (await stageAll(repository)).leftOut : [])];
}

/**
 * Copies what git ignores, such as a .env, to the state folder, and returns its paths. They are kept out of git, where a
 * secret could be pushed. No sandbox may be open: a file could turn into a link meanwhile.
 */
export async function keepIgnored(repository: Repository): Promise<string[]> {
  const { directory, list } = repository;
  const entries = await list(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
  const paths = entries.map((entry) => asText(entry).replace(/\/$/, ""));
  // A folder is listed too if all that it now holds is ignored, and is then followed by those files.
  const ignored = paths.filter(
    (path, at) => path.split("/")[0] !== PRIVATE_FOLDER && !paths[at + 1]?.startsWith(`${path}/`),
  );
  for (const top of [...ignored.filter((path) => !REMADE.test(path)), ...(await unseenByGit(repository))]) {
    try {
      if (realPath(join(directory, top)) !== join(directory, top)) continue;
      for (const path of smallFiles(directory, top)) {
        const bytes = readFileSync(join(directory, path));
        const copy = join(stateFolder(directory), "ignored", `${path}.${hashBytes(bytes).slice(0, 8)}`);
        mkdirSync(dirname(copy), { recursive: true, mode: 0o700 });
        if (!existsSync(copy)) writeWhole(copy, bytes);
      }
    } catch (error) {
      if (codeOf(error) !== "EACCES" && codeOf(error) !== "ENAMETOOLONG") throw error;
    }
  }
  return ignored;
}
