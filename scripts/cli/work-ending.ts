import type { WorkOptions, WorkStatus } from "../../index.js";
import { quoteIfNeeded } from "../../lib/text/shell-quote.js";
import { listed, plural } from "../../lib/text/wording.js";
import { invocation } from "./catalogue.js";

const SHOWN_FILES = 10;

/** A run does not remember these, so a command that goes on without them would lose its limits. */
const UNREMEMBERED = {
  budgetUsd: "--budget-usd",
  budgetTokens: "--budget-tokens",
  maxSteps: "--max-steps",
  maxHours: "--max-hours",
  maxRuns: "--max-runs",
} as const;

type TypedFlags = Pick<WorkOptions, keyof typeof UNREMEMBERED | "sandbox" | "baseUrl">;

export function workCommand(folder: string, action = ""): string {
  return [invocation("work"), action, quoteIfNeeded(folder)].filter(Boolean).join(" ");
}

/** Says why the run ended, also where the run recorded no reason. */
export function whatHappened({ state, why }: WorkStatus): string | null {
  if (state === "stopped") return "It was told to stop. The files are as it left them.";
  if (state === "killed") return "Its process died. The files are as it left them.";
  return why;
}

/** Which files changed, which are not committed, and how to review or undo that. */
export function changeLines({ state, changes }: WorkStatus, folder: string): string[] {
  const git = `git -C ${quoteIfNeeded(folder)}`;
  if (!changes) return state === "killed" ? [`To see what it left uncommitted: ${git} status`] : [];
  const { before, after, files, uncommitted } = changes;
  const committed =
    uncommitted.length > 0 ? `Not committed: ${listed(uncommitted, SHOWN_FILES)}.` : "Nothing is left to commit.";
  if (files.length === 0) return [`No file changed. ${committed}`];
  const names = files.map(({ path, change }) => (change === "changed" ? path : `${path} (${change})`));
  const trees = `${before.slice(0, 12)} ${after.slice(0, 12)}`;
  return [
    `${plural(files.length, "file")} changed: ${listed(names, SHOWN_FILES)}.`,
    committed,
    `To review: ${git} diff ${trees}`,
    `To undo: ${git} diff-tree -p --binary ${trees} | ${git} apply --reverse`,
  ];
}

export function nextStepLines({ state }: WorkStatus, folder: string, flags: TypedFlags): string[] {
  if (state === "running") return [`To stop it: ${workCommand(folder, "stop")}`];
  if (state === "idle") return [];
  const words = Object.entries(UNREMEMBERED).flatMap(([key, flag]) => {
    const value = flags[key as keyof typeof UNREMEMBERED];
    return value === undefined ? [] : [flag, String(value)];
  });
  if (flags.sandbox === "host") words.push("--sandbox", "host");
  const again = [workCommand(folder), ...words].join(" ");
  const notes = flags.baseUrl?.includes("?") ? ["Add your --base-url to that, since its query is not stored."] : [];
  if (state === "done") return [`To ask for more: ${again} --prompt "YOUR NEXT REQUEST"`, ...notes];
  if (state === "question") return [`Once it is answered: ${again}`, ...notes];
  if (state === "error") return [`Once that is fixed: ${again}`, ...notes];
  if (state === "hold")
    return [`To try again: ${again} --resume`, "A note for the worker can follow --resume, in quotes.", ...notes];
  return [`To go on: ${again}`, ...notes];
}
