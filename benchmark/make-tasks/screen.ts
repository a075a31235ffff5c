import { SUBMODULE_MODE } from "../load/git-tree.js";
import { type Change, type Commit, changedLines, changeOf } from "./history.js";
import { isUseless } from "./message.js";
import { isProse } from "./paths.js";

export const DROP_REASONS = [
  ...["merge", "root", "no-source", "no-tests", "too-large", "useless-message", "submodule", "unusable-files"],
  ...["setup-failed", "fails-after", "passes-before", "flaky", "unverifiable", "unfair", "no-instruction"],
] as const;

export interface Drop {
  reason: (typeof DROP_REASONS)[number];
  detail: string;
}

export interface Screen {
  repository: string;
  isTest(path: string): boolean;
  /** False for the files of earlier tasks, where those are committed to the repository. */
  keep(path: string): boolean;
  maxLines: number;
  /** Whether the message has to serve as the instruction. */
  needsMessage: boolean;
}

const MAX_FILES = 50;
const MAX_MEGABYTES = 200;
const GENERATED = /(^|\/)([^/]*\.lock|package-lock\.json|pnpm-lock\.yaml|go\.sum)$/;

function fileProblem({ before, after, paths }: Change): Drop | null {
  const entries = [...before, ...after];
  const submodule = entries.find(({ path, mode }) => mode === SUBMODULE_MODE && paths.includes(path));
  if (submodule) return { reason: "submodule", detail: `It changes the submodule ${submodule.path}.` };
  const unsafe = entries.find(({ writable }) => !writable);
  if (unsafe)
    return { reason: "unusable-files", detail: `The name ${JSON.stringify(unsafe.path)} is unsafe or not UTF-8.` };
  const megabytes = Math.round(after.reduce((sum, { size }) => sum + (size ?? 0), 0) / 2 ** 20);
  if (megabytes <= MAX_MEGABYTES) return null;
  return { reason: "too-large", detail: `Its files take ${megabytes} MB, and the most is ${MAX_MEGABYTES}.` };
}

/** All that can be told about a commit without running anything. */
export async function screenCommit(commit: Commit, screen: Screen): Promise<Change | Drop> {
  const { repository, isTest, maxLines } = screen;
  if (commit.parents.length > 1) return { reason: "merge", detail: "It is a merge." };
  if (commit.parents.length === 0) {
    return { reason: "root", detail: "It has no parent: it is the first commit, or the oldest of a shallow clone." };
  }
  const change = await changeOf(repository, commit, screen.keep);
  const source = change.paths.filter((path) => !isTest(path) && !isProse(path));
  if (source.length === 0) return { reason: "no-source", detail: "It changes nothing but tests and documents." };
  if (!change.after.some(({ path }) => isTest(path) && change.paths.includes(path))) {
    return { reason: "no-tests", detail: "It adds or edits no test file." };
  }
  if (source.length > MAX_FILES) {
    return { reason: "too-large", detail: `It changes ${source.length} source files, and the most is ${MAX_FILES}.` };
  }
  const problem = fileProblem(change);
  if (problem) return problem;
  const lines = await changedLines(repository, commit);
  const total = source.reduce((sum, path) => sum + (GENERATED.test(path) ? 0 : (lines.get(path) ?? 0)), 0);
  if (total > maxLines) {
    return { reason: "too-large", detail: `It changes ${total} lines of source, and --max-lines is ${maxLines}.` };
  }
  if (screen.needsMessage && isUseless(commit.message)) {
    return { reason: "useless-message", detail: "Its message does not say what to do. --model can write that." };
  }
  return change;
}
