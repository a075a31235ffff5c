import type { Progress } from "../../experiments/options.js";
import { type MadeTasks, type MakeTasksOptions, makeTasks } from "../../experiments/tasks/make-tasks.js";
import { groupBy } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { listed, plural } from "../../lib/text/wording.js";

function whyNone({ dropped }: MadeTasks): string {
  const reasons = [...groupBy(dropped, ({ reason }) => reason)].map(([reason, all]) => `${all.length} ${reason}`);
  const failed = dropped.find(({ reason }) => reason === "setup-failed" || reason === "fails-after");
  return (
    `No task came of ${plural(dropped.length, "commit")} (${listed(reasons, reasons.length)}). ` +
    "A commit must change source and tests, and make a failing test pass. make-tasks explains each reason." +
    (dropped.length === 1 ? " If this is a shallow clone, run git fetch --unshallow." : "") +
    (failed ? `\n${failed.reason}, at ${failed.commit.slice(0, 8)}:\n${failed.detail}` : "")
  );
}

/**
 * Makes tasks from the history, and stops at the first commit that is settled after `minutes`. Returns what the user
 * should know about why there are none or not more, or else null.
 */
export async function makeTasksWithin(minutes: number, options: MakeTasksOptions): Promise<string | null> {
  const deadline = Date.now() + minutes * 60_000;
  const timeUp = new AbortController();
  const onEvent = (event: Progress): void => {
    options.onEvent?.(event);
    if (event.kind === "commit" && Date.now() > deadline) timeUp.abort();
  };
  const signal = AbortSignal.any([timeUp.signal, ...(options.signal ? [options.signal] : [])]);
  try {
    // The model is the one to test. Given to makeTasks, it would be paid to write the instructions.
    const made = await makeTasks({ ...options, model: [], signal, onEvent });
    return made.tasks.length > 0 ? null : whyNone(made);
  } catch (error) {
    options.signal?.throwIfAborted();
    if (timeUp.signal.aborted) {
      return `The search for tasks stopped after ${plural(minutes, "minute")}. Run init again with --minutes 30 to go on from there.`;
    }
    if (error instanceof InputError) return error.message;
    throw error;
  }
}
