import type { Completion } from "../../harness/models/model.js";
import { maskClockNoise } from "../../lib/text/clock-noise.js";
import type { PatternMatch } from "./diagnosis.js";
import { ANY_FILE } from "./effects.js";
import { isCode } from "./file-kinds.js";
import { patternMatch } from "./match.js";
import type { Action, Timeline } from "./timeline.js";

const REPEATS = 3;
/** Identical calls that are further apart than this do not count as a loop. */
const MAX_LOOP_GAP = 6;
/**
 * A shorter excerpt of a file that was already shown is no reread: agents look at a few lines before they edit them.
 */
const MIN_REREAD_LINES = 30;

/** Waiting is meant to be repeated, and a reply that was not understood has no call to compare. */
function canLoop({ byHarness, effects, result, request }: Action): boolean {
  const unread = result.error === "protocol" && request.endsWith(" {}");
  return !byHarness && !unread && !effects.some(({ kind }) => kind === "wait");
}

/** An edit or a run that is new to the trial starts the count again: the same failure after a new attempt is no loop. */
export function loops({ actions }: Timeline): PatternMatch[] {
  const tried = new Set<string>();
  const streaks = new Map<string, { count: number; last: number }>();
  return actions.filter(canLoop).flatMap((action, index) => {
    const acts = action.effects.some(({ kind }) => kind !== "read" && kind !== "refused" && kind !== "history");
    if (acts && !tried.has(action.request)) streaks.clear();
    tried.add(action.request);
    const signature = `${action.role}\0${action.request}\0${maskClockNoise(action.output)}`;
    const streak = streaks.get(signature);
    const count = streak && index - streak.last <= MAX_LOOP_GAP ? streak.count + 1 : 1;
    streaks.set(signature, { count, last: index });
    if (count < REPEATS) return [];
    return [patternMatch("loop", action.step, action.tokens, action.label, `the same result ${count} times`)];
  });
}

function promptSize(step: Completion | undefined): number {
  const usage = step?.kind === "reply" ? step.usage : null;
  return usage ? usage.input + usage.cacheRead + usage.cacheWrite : Number.NaN;
}

/** Reads that showed nothing new. A change to the file, a try at one, or a shortened context makes a read fresh. */
export function rereads({ actions, steps }: Timeline): PatternMatch[] {
  let shown: { action: Action; path: string }[] = [];
  let size = 0;
  return actions.flatMap((action) => {
    const { effects, output, request, role, step } = action;
    if (promptSize(steps[step - 1]) < size / 2) shown = [];
    size = promptSize(steps[step - 1]);
    for (const effect of effects) {
      if (effect.kind === "stash") shown = [];
      else if (effect.kind === "run" || effect.kind === "wait") shown = shown.filter(({ path }) => isCode(path));
      else if (effect.kind === "edit" || effect.kind === "refused") {
        shown = shown.filter(({ path }) => path !== effect.path && effect.path !== ANY_FILE);
      }
    }
    const [read] = effects;
    const onlyReads = read?.kind === "read" && effects.every(({ kind }) => kind === "read");
    if (!onlyReads || action.refusal !== null || output.trim() === "") return [];
    const long = output.trim().split("\n", MIN_REREAD_LINES).length === MIN_REREAD_LINES;
    const earlier = shown.find(({ action: one, path }) => {
      // A harness may have cut from the earlier result the very part that is now asked for.
      const holds = one.request === request ? one.output === output : long && one.result.text.includes(output);
      return path === read.path && one.role === role && holds;
    });
    if (earlier)
      return [patternMatch("reread", step, action.tokens, action.label, `shown at step ${earlier.action.step}`)];
    shown.push({ action, path: read.path });
    return [];
  });
}
