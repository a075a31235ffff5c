import { type Alignment, areSiblings } from "./align.js";
import type { TrialPage } from "./page.js";
import { type Entry, isInput, type Step } from "./steps.js";

const STOPS: Record<string, string> = {
  done: "finished",
  step_limit: "reached its step limit",
  token_limit: "reached its token limit",
  cost_limit: "reached its cost limit",
  time_limit: "ran out of time",
  context_overflow: "overflowed its context window",
  protocol_errors: "was stopped for calls that could not be understood",
  refusal: "was refused by the model or its provider",
  crashed: "crashed",
  question: "stopped to ask a question",
  hold: "went on hold",
  round_limit: "reached its round limit",
  item_limit: "reached its item limit",
};

/** One trial at the place where the two part. */
interface Side {
  name: string;
  page: TrialPage;
  /** The rest of the step in which they part, without what the other has too. */
  own: Entry[];
  next: Step | undefined;
}

function stopWords(reason: string): string {
  return Object.hasOwn(STOPS, reason) ? (STOPS[reason] ?? "") : `stopped (${reason})`;
}

/** Two trials of one arm are told apart by what else differs. */
export function namesOf(a: TrialPage, b: TrialPage): [string, string] {
  const name = ({ arm, row, trial }: TrialPage): string => {
    if (a.row.task !== b.row.task) return `${arm.label} on ${row.task}`;
    if (a.arm.label !== b.arm.label) return arm.label;
    return `${arm.label}, ${a.row.repeat === b.row.repeat ? trial : `repeat ${row.repeat}`}`;
  };
  return [name(a), name(b)];
}

function stopped({ name, page }: Side): string {
  const reason = page.steps.at(-1)?.entries.findLast(({ kind }) => kind === "finish")?.name ?? page.row.stopReason;
  return reason ? `${name} ${stopWords(reason)}` : `the record of ${name} ends`;
}

const first = ({ own }: Side, kind: Entry["kind"]): Entry | undefined => own.find((entry) => entry.kind === kind);

function ranCheck(side: Side): string {
  const checks = side.own.filter(({ kind }) => kind === "check");
  const check = checks.find(({ failed }) => failed) ?? checks[0];
  if (!check) return "";
  const named = check.name?.includes("check") ? check.name : `the check ${check.name}`;
  return `ran ${check.name === side.name ? "its check" : named}, which ${check.note}`;
}

function aboutPrompts(sides: Side[]): string {
  const [system, message] = (["system", "message"] as const).map((kind) => sides.some((side) => first(side, kind)));
  let what = "first messages";
  if (system) what = message ? "system prompts and first messages" : "system prompts";
  return `Their ${what} differ, so they part before the first step.`;
}

function aboutInput(sides: [Side, Side], at: number): string {
  if (at === 0) return aboutPrompts(sides);
  const [actor, other] = sides.toSorted((x, y) => Number(!!ranCheck(y)) - Number(!!ranCheck(x))) as [Side, Side];
  const result = first(actor, "result") ?? first(other, "result");
  if (result) {
    if (!ranCheck(actor)) return `At step ${at}, the model was shown a different result of ${result.name} in each.`;
    return `At step ${at}, ${actor.name} ${ranCheck(actor)}, and the model was shown a different result of ${result.name}.`;
  }
  const [teller, silent] = actor.own.some(isInput) ? [actor, other] : [other, actor];
  if (silent.own.some(isInput)) return `After step ${at}, the model was sent a different message in each.`;
  const did = `${teller.name} ${ranCheck(teller) && `${ranCheck(teller)}, and `}`;
  if (silent.next) return `After step ${at}, ${did}sent the model a message that ${silent.name} did not.`;
  return `After step ${at}, ${stopped(silent)}, but ${did}sent the model back to work.`;
}

/** Detects a side request, such as compaction's: its reply calls no tool, gets no answer and does not end the trial. */
function asksAside({ page, next }: Side, step: number): boolean {
  const onlyText = next?.entries.every(({ kind }) => kind === "text" || kind === "thinking") ?? false;
  return onlyText && step + 1 < page.steps.length;
}

function aboutRequest(sides: Side[], step: number): string {
  const aside = sides.filter((side) => asksAside(side, step));
  if (aside[0] && aside.length === 1) {
    return `At step ${step}, ${aside[0].name} made a request on the side, as compaction does to summarise the history.`;
  }
  const unseen =
    step === 1 ? "the tools, how they are described, or a setting" : "the history as sent, the tools, or a setting";
  return `At step ${step}, their requests differ in something that is not recorded: ${unseen}.`;
}

function aboutSameness(sides: [Side, Side], forked: boolean): string {
  const [a, b] = sides;
  const checks = sides.filter(ranCheck).map((side) => ` At the end, ${side.name} ${ranCheck(side)}.`);
  const graded = a.page.row.passed !== null && b.page.row.passed !== null;
  const odd = graded && a.page.row.passed !== b.page.row.passed;
  return [
    forked
      ? "The change never altered what the model saw, so they share every step."
      : "The model was shown the same and replied the same at every step.",
    ...checks,
    odd ? " Yet their outcomes differ: suspect a flaky grader, or files changed out of the model's sight." : "",
  ].join("");
}

/** What set the two apart, in a plain sentence. */
export function explain(a: TrialPage, b: TrialPage, { forked, fork, split }: Alignment): string {
  const names = namesOf(a, b);
  const sideOf = (page: TrialPage, other: TrialPage, name: string): Side => {
    const rest = ({ steps }: TrialPage): Entry[] => steps[split.step]?.entries.slice(split.entries) ?? [];
    const others = new Set(rest(other).map(({ digest }) => digest));
    return {
      name,
      page,
      own: rest(page).filter(({ digest }) => !others.has(digest)),
      next: fork ? page.steps[fork.step] : undefined,
    };
  };
  const sides: [Side, Side] = [sideOf(a, b, names[0]), sideOf(b, a, names[1])];
  if (!fork) return aboutSameness(sides, forked);
  if (fork.cause === "input") return aboutInput(sides, split.step);
  if (fork.cause === "request") return aboutRequest(sides, fork.step);
  if (fork.cause === "reply") {
    const why = areSiblings(a, b) ? "they were not forked" : "they are not siblings";
    return `At step ${fork.step}, the model replied differently to the same messages: ${why}, so this may be chance.`;
  }
  const [ended, going] = sides[0].next ? [sides[1], sides[0]] : sides;
  return `${split.step === 0 ? "Before the first step" : `After step ${split.step}`}, ${stopped(ended)}, and ${going.name} went on.`;
}
