import { writeNotes } from "./notes.js";
import { describeMutant, keepMutant, tryMutant, undoMutant } from "./repair.js";
import { nextMutant, openSearch } from "./search.js";
import { type Move, type State, stop } from "./state.js";
import { lookAround, readFiles } from "./survey.js";

// These limits were set with the bundled tasks in view, to keep `npm start` short.
const MAX_EFFORT_LIMIT = 60;
const MIN_EFFORT_LIMIT = 6;
/** With more lines than this under suspicion, one small change is both harder to find and less likely to be enough. */
const SMALL_PROGRAM = 28;
/** An instruction of more characters than this tends to ask for more than one small change. */
const SHORT_INSTRUCTION = 600;
const MAX_EXTRA_EFFORT = 10;

function effortLimitFor(size: number, { instruction, persistence }: State): number {
  const prospects = Math.min(1, SMALL_PROGRAM / size) * Math.min(1, SHORT_INSTRUCTION / (instruction?.length || 1));
  return Math.max(MIN_EFFORT_LIMIT, Math.round(MAX_EFFORT_LIMIT * persistence * prospects ** 2));
}

/**
 * Continues after a user replies to the repairer's final message. That casts doubt on a pass, so passing tests are run
 * again.
 */
export function resumed(state: State): State {
  const extraEffort = Math.min(MAX_EXTRA_EFFORT, Math.ceil((state.effortLimit ?? MIN_EFFORT_LIMIT) / 4));
  const testResult =
    state.testResult?.status === "failed" || state.testResult?.status === "hung" ? state.testResult : null;
  return {
    ...state,
    stopped: false,
    testResult,
    effortLimit: Math.max(state.effortLimit ?? 0, state.effort + extraEffort),
  };
}

function changesKept({ kept }: State): string {
  return kept.length === 0 ? "" : ` I changed ${kept.map(describeMutant).join(", and ")}.`;
}

function giveUp(state: State, reason: string): Move {
  return stop(state, `I could not make the tests pass: ${reason}.${changesKept(state)}`);
}

function choose(state: State): Move {
  const { testResult, leader } = state;
  const isSpent = state.effort >= (state.effortLimit ?? MAX_EFFORT_LIMIT);
  if (state.stranded) return undoMutant(state, state.stranded);
  if (testResult?.status === "passed") return stop(state, `The tests pass.${changesKept(state)}`);
  if (testResult?.status === "refused") return giveUp(state, "my call to run them was refused");
  if (testResult && leader && (isSpent || state.effort > leader.keepAt))
    return keepMutant(state, testResult, leader.mutant);
  if (isSpent) return giveUp(state, "none of the small changes that I tried mends them all");

  const survey = lookAround(state) ?? readFiles(state);
  if (survey) return survey;
  if (testResult === null)
    return giveUp(state, "I have no way to run them, which takes run_tests, or terminal and a test file");
  if (state.files.size === 0) return giveUp(state, "I found no JavaScript or Python file that my tools can read");

  const search = state.search ?? openSearch(state.files, testResult, state.instruction ?? "", state.seed);
  const searching = { ...state, search, effortLimit: state.effortLimit ?? effortLimitFor(search.size, state) };
  if (search.missing)
    return giveUp(searching, `they need code that does not exist yet, and I cannot write any (${search.missing})`);
  const mutant = nextMutant(search, state.discounts);
  if (mutant) return tryMutant(searching, search, testResult, mutant);
  return leader
    ? keepMutant(searching, testResult, leader.mutant)
    : giveUp(searching, "no plausible small change is left");
}

/** The next reply, with its note. */
export function nextMove(state: State): Move {
  const effort = state.effort + 1;
  const move = choose({ ...state, effort, rejected: [], stopped: false });
  const note = writeNotes({ ...state, effort, stopped: move.calls.length === 0 });
  return { ...move, text: `${move.text}\n${note}` };
}
