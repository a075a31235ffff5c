import { textOf } from "../../harness/loop/messages.js";
import type { PatternMatch } from "./diagnosis.js";
import type { Effect } from "./effects.js";
import { isCode, isTestFile, looksLikeScratch } from "./file-kinds.js";
import { failure } from "./match.js";
import { type TestVerdict, verdictOf } from "./outputs.js";
import { type Action, editsOf, type Timeline } from "./timeline.js";

/** An agent that a limit cut off did not choose to leave its work as it is. */
function choseToStop({ stopReason, claimed }: Timeline): boolean {
  return stopReason === "done" || claimed === true;
}

/** The last edit to the solution's code, not counting tests and scratch files, and all that was done after it. */
function sinceLastEdit({ actions, own }: Timeline): { edited?: Action; later: { action: Action; effect: Effect }[] } {
  const deletions = actions.flatMap(editsOf).filter(({ how }) => how === "delete");
  const deleted = new Set(deletions.map(({ path }) => path));
  const isScratch = (path: string): boolean => own.has(path) && (deleted.has(path) || looksLikeScratch(path));
  const done = actions.flatMap((action) => action.effects.map((effect) => ({ action, effect })));
  const last = done.findLastIndex(({ effect }, index) => {
    if (effect.kind !== "edit" || effect.how === "delete" || effect.how === "restore") return false;
    if (!isCode(effect.path) || isTestFile(effect.path) || isScratch(effect.path)) return false;
    const next = done
      .slice(index + 1)
      .find(({ effect: one }) => one.kind === "run" || (one.kind === "edit" && one.path === effect.path));
    return !(next?.effect.kind === "edit" && next.effect.how === "restore");
  });
  return { edited: done[last]?.action, later: done.slice(last + 1) };
}

export function untestedEdit(timeline: Timeline): PatternMatch[] {
  const { edited, later } = sinceLastEdit(timeline);
  if (!edited || !choseToStop(timeline) || later.some(({ effect }) => effect.kind === "run")) return [];
  return failure("untested-edit", timeline, edited.step, edited.label, "nothing was run after it");
}

/** The last run of the project's tests decides. If none ran, the last run of the agent's own checking script does. */
export function finishOnFailingTests(timeline: Timeline): PatternMatch[] {
  if (!choseToStop(timeline)) return [];
  const verdicts: { action: Action; verdict: TestVerdict; ownScript: boolean }[] = [];
  let stashed = false;
  for (const { action, effect } of sinceLastEdit(timeline).later) {
    if (effect.kind === "stash") stashed = effect.hidden;
    if (effect.kind !== "run" || stashed || action.refusal !== null) continue;
    const ownScript = effect.script !== undefined && timeline.own.has(effect.script);
    const checks = effect.tests || (ownScript && /repro|verify|check/.test(effect.script ?? ""));
    const verdict = checks ? verdictOf(effect, action) : null;
    if (verdict) verdicts.push({ action, verdict, ownScript });
  }
  const last = verdicts.findLast(({ ownScript }) => !ownScript) ?? verdicts.at(-1);
  if (!last || last.verdict.passed) return [];
  return failure("finish-on-failing-tests", timeline, last.action.step, last.action.label, last.verdict.line);
}

export function falseClaim(timeline: Timeline): PatternMatch[] {
  const { claimed, row, steps, actions } = timeline;
  if (claimed !== true || row.passed !== false) return [];
  const last = steps.at(-1);
  const said = last?.kind === "reply" ? textOf(last.message) : "";
  const words = said || (actions.at(-1)?.label ?? "");
  const found = failure("false-claim", timeline, steps.length, words, "the grader failed it");
  // A check before the finish adds nothing where the agent's own last checks passed.
  const checked = untestedEdit(timeline).length + finishOnFailingTests(timeline).length === 0;
  const ran = sinceLastEdit(timeline).later.some(({ effect }) => effect.kind === "run");
  return checked && ran ? found.map((one) => ({ ...one, component: "prompt" })) : found;
}
