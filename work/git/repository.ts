import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { InputError, messageOf } from "../../lib/errors.js";
import { gitText, runGit } from "../../lib/git.js";
import { PRIVATE_FOLDER, realPath, refuseLinks } from "../folder.js";
import { addExcludes, inheritedExcludes } from "./excludes.js";

export interface GitCall {
  stdin?: string;
  /** An index file to use in place of the repository's own. */
  index?: string;
}

/** A folder's own repository. Texts are bytes held as Latin-1, since a file's name need not be UTF-8. */
export interface Repository {
  directory: string;
  gitFolder: string;
  /** It differs from `gitFolder` in a worktree. */
  commonFolder: string;
  git(args: readonly string[], call?: GitCall): Promise<string>;
  /** For output that ends each entry with a NUL. */
  list(args: readonly string[], call?: GitCall): Promise<string[]>;
  /** Filters without which git must not store a file, such as those of git-lfs and git-crypt. */
  requiredFilters: string[];
  /** Files and folders from which the user's own git takes settings or hooks. */
  settingsPaths: string[];
}

export const toByteString = (text: string): string => Buffer.from(text).toString("latin1");
export const fromByteString = (bytes: string): string => Buffer.from(bytes, "latin1").toString();

const DEFAULT_EXCLUDES = ["node_modules/", "__pycache__/", ".pytest_cache/", ".venv/"];
const FALLBACK_IDENTITY = { "user.name": "harness-lab", "user.email": "harness-lab@localhost" };
const OPERATION_MARKERS = {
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
  addExcludes(join(directory, ".git"), [...DEFAULT_EXCLUDES, ...inherited]);
  if (outer) warn(`${directory} now has a repository of its own. Nothing is committed to that of ${outer}.`);
}

/** Overrides git's config through environment variables, as `-c` cannot name a filter that contains an equals sign. */
function configOverrides(settings: readonly (readonly [string, string])[]): Record<string, string> {
  const variables = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return Object.fromEntries([...variables, ["GIT_CONFIG_COUNT", String(settings.length)]]);
}

async function readConfig(directory: string, locationArgs: readonly string[]) {
  const listed = (await runGit(directory, [...locationArgs, "config", "--list", "--show-origin", "-z"])).toString();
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
  const locationArgs = [`--git-dir=${join(directory, ".git")}`, `--work-tree=${directory}`];
  const locate = async (flag: string): Promise<string> =>
    realPath(resolve(directory, await gitText(directory, [...locationArgs, "rev-parse", flag])));
  const [gitFolder, commonFolder, config] = await Promise.all([
    locate("--git-dir"),
    locate("--git-common-dir"),
    readConfig(directory, locationArgs),
  ]).catch((error: unknown) => {
    throw new InputError(`git cannot read the repository of ${directory}: ${messageOf(error)}`);
  });
  const filtersOf = (entries: typeof config): string[] => [
    ...new Set(entries.flatMap(({ key }) => /^filter\.(.*)\.\w+$/.exec(key)?.[1] ?? [])),
  ];

  async function git(args: readonly string[], { stdin, index }: GitCall = {}): Promise<string> {
    // Settings may include a file of the folder that a model has written since.
    const now = config.some(({ key }) => /^include(if)?\./.test(key))
      ? await readConfig(directory, locationArgs)
      : config;
    const settings = [
      ...filtersOf(now).flatMap((name) =>
        ["clean", "smudge", "process", "required"].map((key) => [`filter.${name}.${key}`, ""] as const),
      ),
      ...Object.entries(FALLBACK_IDENTITY).filter(([name]) => !now.some(({ key, value }) => key === name && value)),
      ...["core.splitIndex", "core.untrackedCache", "core.safecrlf"].map((key) => [key, "false"] as const),
    ];
    const env = { ...configOverrides(settings), ...(index && { GIT_INDEX_FILE: index }) };
    const output = await runGit(directory, [...locationArgs, ...args], {
      env,
      stdin: Buffer.from(stdin ?? "", "latin1"),
    });
    return output.toString("latin1").replace(/\n$/, "");
  }

  const list: Repository["list"] = async (args, call) => (await git(args, call)).split("\0").slice(0, -1);
  if ((await list(["ls-files", "-z", "--", `${PRIVATE_FOLDER}/work`])).length > 0) {
    throw new InputError(
      `The repository tracks ${PRIVATE_FOLDER}/work, so the state in it may be someone else's. Remove it: git rm -r ${PRIVATE_FOLDER}/work`,
    );
  }
  const hooks = config.filter(({ key }) => key === "core.hookspath").map(({ value }) => resolve(directory, value));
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

/** Throws during a merge, rebase or the like. A commit of ours would conclude it with its conflicts unresolved. */
export async function refuseUnfinishedOperation({ directory, gitFolder, list }: Repository): Promise<void> {
  const operation = Object.entries(OPERATION_MARKERS).find(([file]) => existsSync(join(gitFolder, file)))?.[1];
  if (!operation && (await list(["ls-files", "-z", "--unmerged"])).length === 0) return;
  const what = operation ? `is in the middle of a ${operation}` : "has unresolved conflicts";
  throw new InputError(`${directory} ${what}. Finish or abort that first, or pass --no-commit.`);
}
