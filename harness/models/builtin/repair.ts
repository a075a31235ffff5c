import { applied, type Mutant } from "./mutations/mutants.js";
import { lineFactor, reweighted, type Search } from "./search.js";
import { type Move, type State, stop } from "./state.js";
import { mutantTestCall } from "./survey.js";
import { improved, readTestResult, regressed, type TestResult } from "./test-result.js";
import { type Call, callFailed, editCall } from "./toolbox.js";

const HANG_SURCHARGE = 2;
const EFFORT_AFTER_PROGRESS = 25;
/**
 * The weight factor for a mutant that did no harm. It is too small for a retry, but is raised after a fix, because the
 * other bug may have hidden the mutant's effect.
 */
const HARMLESS = 1e-6;
const SECOND_CHANCE = 0.5;

export function describeMutant({ path, line, before, after }: Mutant): string {
  return `${path}:${line}, \`${before.trim()}\` to \`${after.trim()}\``;
}

/** The calls that put a mutant in, test it and take it out, or null where a tool for that is lacking. */
function callsFor(state: State, mutant: Mutant): { apply: Call; run: Call; undo: Call } | null {
  const original = state.files.get(mutant.path) ?? "";
  const changed = applied(original, mutant);
  const whole = !state.partial.has(mutant.path);
  const apply = editCall(state.tools, mutant.path, original, changed, whole);
  const undo = editCall(state.tools, mutant.path, changed, original, whole);
  const run = mutantTestCall(state);
  return apply && run && undo && { apply, run, undo };
}

function cannotEdit(state: State, { path }: Mutant): Move {
  return stop(state, `I could not make the tests pass: I have no tool that can safely change ${path}.`);
}

/** How many other mutants to try before keeping a partial fix, which may be a fluke. An unlikely fix faces more. */
function rivalsOf(mutant: Mutant): number {
  return mutant.prior >= 0.4 ? 4 : 12;
}

function discountAfter(state: State, mutant: Mutant, testResult: TestResult, base: TestResult): number {
  // One time-out may be the machine's doing.
  if (testResult.status === "hung" && base.status !== "hung" && !state.discounts.has(mutant.id)) return SECOND_CHANCE;
  return regressed(testResult, base) ? 0 : HARMLESS;
}

function judged(state: State, search: Search, base: TestResult, mutant: Mutant, testResult: TestResult): State {
  if (testResult.status === "refused") return { ...state, effort: state.effort + HANG_SURCHARGE };
  const leads = improved(testResult, base) && (state.leader === null || improved(testResult, state.leader.testResult));
  const keepAt = testResult.status === "passed" ? 0 : (state.leader?.keepAt ?? state.effort + rivalsOf(mutant));
  return {
    ...state,
    effort: state.effort + (testResult.status === "hung" ? HANG_SURCHARGE : 0),
    search: reweighted(search, `${mutant.path}:${mutant.line}`, lineFactor(testResult, base)),
    discounts: new Map(state.discounts).set(mutant.id, discountAfter(state, mutant, testResult, base)),
    rejected: improved(testResult, base) ? [] : [mutant.id],
    leader: leads ? { mutant, testResult, keepAt } : state.leader,
  };
}

/** Applies, tests and undoes a mutant in one reply, so no limit, summary or stop can leave it in the file. */
export function tryMutant(state: State, search: Search, base: TestResult, mutant: Mutant): Move {
  const calls = callsFor(state, mutant);
  if (calls === null) return cannotEdit(state, mutant);
  return {
    text: `Trying ${describeMutant(mutant)}.`,
    calls: [calls.apply, calls.run, calls.undo],
    learn(resultOf) {
      if (callFailed(calls.apply, resultOf(calls.apply))) {
        const discounts = new Map(state.discounts).set(mutant.id, 0);
        return { ...state, discounts, search: reweighted(search, mutant.path, 0.5) };
      }
      const next = judged(state, search, base, mutant, readTestResult(resultOf(calls.run) ?? ""));
      return callFailed(calls.undo, resultOf(calls.undo)) ? { ...next, stranded: { mutant, failures: 1 } } : next;
    },
  };
}

/** Applies the best mutant permanently, if a second test run confirms the improvement. */
export function keepMutant(state: State, base: TestResult, mutant: Mutant): Move {
  const calls = callsFor(state, mutant);
  if (calls === null) return cannotEdit(state, mutant);
  return {
    text: `Keeping ${describeMutant(mutant)}.`,
    calls: [calls.apply, calls.run],
    learn(resultOf) {
      if (callFailed(calls.apply, resultOf(calls.apply))) return { ...state, leader: null };
      const rerun = readTestResult(resultOf(calls.run) ?? "");
      // A busy machine or a refused call is no evidence against the first run.
      const testResult =
        rerun.status === "hung" || rerun.status === "refused" ? (state.leader?.testResult ?? rerun) : rerun;
      if (!improved(testResult, base)) return { ...state, leader: null, stranded: { mutant, failures: 0 } };
      return {
        ...state,
        testResult,
        files: new Map(state.files).set(mutant.path, applied(state.files.get(mutant.path) ?? "", mutant)),
        kept: [...state.kept, mutant],
        leader: null,
        search: null,
        discounts: new Map([...state.discounts].map(([id, discount]) => [id, discount === HARMLESS ? 0.6 : 0.15])),
        effortLimit: Math.max(state.effortLimit ?? 0, state.effort + EFFORT_AFTER_PROGRESS),
      };
    },
  };
}

export function undoMutant(state: State, { mutant, failures }: NonNullable<State["stranded"]>): Move {
  const calls = callsFor(state, mutant);
  if (calls === null || failures >= 3) {
    return stop(state, `I could not make the tests pass, and I could not undo my change to ${describeMutant(mutant)}.`);
  }
  return {
    text: `Undoing ${describeMutant(mutant)}.`,
    calls: [calls.undo],
    learn: (resultOf) => ({
      ...state,
      stranded: callFailed(calls.undo, resultOf(calls.undo)) ? { mutant, failures: failures + 1 } : null,
    }),
  };
}
