import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { InputError, messageOf } from "../../lib/errors.js";
import { gitText, runGit } from "../../lib/git.js";
import { PRIVATE_FOLDER, realPath, refuseLinks } from "../folder.js";
import { addExcludes, inheritedExcludes } from "./excludes.js";

export interface GitCall {
  stdin?: string;
  /** In place of the repository's own. */
  index?: string;
}

/** A folder's own repository. Texts are bytes held as Latin-1, since a file's name need not be UTF-8. */
export interface Repository {
  directory: string;
  gitFolder: string;
  /** It differs from `gitFolder` in a worktree. */
  commonFolder: string;
  git(words: readonly string[], call?: GitCall): Promise<string>;
  /** For output that ends each entry with a NUL. */
  list(words: readonly string[], call?: GitCall): Promise<string[]>;
  /** Filters without which git must not store a file, such as those of git-lfs and git-crypt. */
  requiredFilters: string[];
  /** Files and folders from which the user's own git takes settings or hooks. */
  settingsPaths: string[];
}

export const asBytes = (text: string): string => Buffer.from(text).toString("latin1");
export const asText = (bytes: string): string => Buffer.from(bytes, "latin1").toString();

const CLUTTER = ["node_modules/", "__pycache__/", ".pytest_cache/", ".venv/"];
const STAND_IN = { "user.name": "harness-lab", "user.email": "harness-lab@localhost" };
const UNDER_WAY = {
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  BISECT_LOG: "bisect",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
};

/** A folder inside another repository gets its own, so that nothing outside it is ever committed. */
export async function ensureRepository(directory: string, warn: (message: string) => void): Promise<void> {
  refuseLinks(directory, ".git");
  if (existsSync(join(directory, ".git"))) return;
  const outer = await gitText(directory, ["rev-parse", "--show-toplevel"]).catch(() => null);
  const inherited = outer ? await inheritedExcludes(directory, outer) : [];
  await runGit(directory, ["init", "--quiet"]);
  addExcludes(join(directory, ".git"), [...CLUTTER, ...inherited]);
  if (outer) warn(`${directory} now has a repository of its own. Nothing is committed to that of ${outer}.`);
}

/** Through the environment, as `-c` cannot name a filter with an equals sign in it. */
function overriding(settings: readonly (readonly [string, string])[]): Record<string, string> {
  const variables = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return Object.fromEntries([...variables, ["GIT_CONFIG_COUNT", String(settings.length)]]);
}

async function readConfig(directory: string, place: readonly string[]) {
  const listed = (await runGit(directory, [...place, "config", "--list", "--show-origin", "-z"])).toString();
  return [...listed.matchAll(/([^\0]*)\0([^\n\0]*)\n?([^\0]*)\0/g)].map(([, origin = "", key = "", value = ""]) => ({
    key,
    value,
    file: origin.startsWith("file:") ? resolve(directory, origin.slice("file:".length)) : null,
  }));
}

/**
 * Only plumbing is run, which starts no pager, editor, diff driver or submodule's git. That leaves hooks and fsmonitor,
 * which `runGit` turns off, and filters, which a model's .gitattributes could call on.
 */
export async function openRepository(directory: string): Promise<Repository> {
  refuseLinks(directory, ".git");
  const place = [`--git-dir=${join(directory, ".git")}`, `--work-tree=${directory}`];
  const locate = async (flag: string): Promise<string> =>
    realPath(resolve(directory, await gitText(directory, [...place, "rev-parse", flag])));
  const [gitFolder, commonFolder, config] = await Promise.all([
    locate("--git-dir"),
    locate("--git-common-dir"),
    readConfig(directory, place),
  ]).catch((error: unknown) => {
    throw new InputError(`git cannot read the repository of ${directory}: ${messageOf(error)}`);
  });
  const filtersOf = (entries: typeof config): string[] => [
    ...new Set(entries.flatMap(({ key }) => /^filter\.(.*)\.\w+$/.exec(key)?.[1] ?? [])),
  ];

  async function git(words: readonly string[], { stdin, index }: GitCall = {}): Promise<string> {
    // Settings may include a file of the folder that a model has written since.
    const now = config.some(({ key }) => /^include(if)?\./.test(key)) ? await readConfig(directory, place) : config;
    const settings = [
      ...filtersOf(now).flatMap((name) =>
        ["clean", "smudge", "process", "required"].map((key) => [`filter.${name}.${key}`, ""] as const),
      ),
      ...Object.entries(STAND_IN).filter(([name]) => !now.some(({ key, value }) => key === name && value)),
      ...["core.splitIndex", "core.untrackedCache", "core.safecrlf"].map((key) => [key, "false"] as const),
    ];
    const env = { ...overriding(settings), ...(index && { GIT_INDEX_FILE: index }) };
    const output = await runGit(directory, [...place, ...words], { env, stdin: Buffer.from(stdin ?? "", "latin1") });
    return output.toString("latin1").replace(/\n$/, "");
  }

  const list: Repository["list"] = async (words, call) => (await git(words, call)).split("\0").slice(0, -1);
  if ((await list(["ls-files", "-z", "--", `${PRIVATE_FOLDER}/work`])).length > 0) {
    throw new InputError(
      `The repository tracks ${PRIVATE_FOLDER}/work, so the state in it may be someone else's. Remove it: git rm -r ${PRIVATE_FOLDER}/work`,
    );
  }
  const hooks = config.flatMap(({ key, value }) => (key === "core.hookspath" ? [resolve(directory, value)] : []));
  return {
    directory,
    gitFolder,
    commonFolder,
    git,
    list,
    requiredFilters: filtersOf(config.filter(({ key, value }) => key.endsWith(".required") && value !== "false")),
    settingsPaths: [...new Set([...hooks, ...config.flatMap(({ file }) => file ?? [])])],
  };
}

/** A commit of ours would conclude it, with its conflicts unresolved. */
export async function refuseUnderWay({ directory, gitFolder, list }: Repository): Promise<void> {
  const begun = Object.entries(UNDER_WAY).find(([file]) => existsSync(join(gitFolder, file)))?.[1];
  if (!begun && (await list(["ls-files", "-z", "--unmerged"])).length === 0) return;
  const what = begun ? `is in the middle of a ${begun}` : "has unresolved conflicts";
  throw new InputError(`${directory} ${what}. Finish or abort that first, or pass --no-commit.`);
}
