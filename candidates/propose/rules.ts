import type { Pattern, PatternName } from "../../analysis/patterns/diagnosis.js";
import { type AgentConfig, invocationOf } from "../../harness/cli-agents/agent-config.js";
import { fillPrompt } from "../../lib/package-files.js";
import { type Changes, type Entry, splitComponent } from "../edit/entries.js";
import type { Prediction } from "../manifest.js";

/** One change to one component. */
export interface Remedy {
  component: string;
  /** What it does, as the end of a sentence. */
  effect: string;
  /** Its new value, or undefined where the harness has it already or it does not fit. */
  value(present: Entry | undefined, pattern: Pattern): Changes[string] | undefined;
  /** A guess at the share of failures with the pattern that it turns into passes. */
  fixes: number;
  /** Guesses at what it does to the trials that it acts in. */
  costs: Omit<Prediction, "passRate">;
  /** It acts in every trial, and not only in those with the pattern. */
  everywhere?: boolean;
}

const TIGHT_CAP = 8000;
const MORE_ATTEMPTS = 4;

const costs = (tokens: number, toolCalls: number, latency: number): Remedy["costs"] => ({ tokens, toolCalls, latency });
const ifAbsent = (present: Entry | undefined): true | undefined => (present === undefined ? true : undefined);
const setting = (present: Entry | undefined, key: string): number | undefined =>
  typeof present === "object" ? Number(present[key]) : undefined;

function middleware(name: string, effect: string, fixes: number, spends: Remedy["costs"]): Remedy {
  return { component: `middleware.${name}`, effect, value: ifAbsent, fixes, costs: spends };
}

/** Advice is a skill of its own, so that the user's prompt stays theirs and ablation can tell the two apart. */
function advice(name: string, effect: string): Remedy {
  return {
    component: `skills.${name}`,
    effect,
    value: (present) => (present === undefined ? fillPrompt(`candidates/prompts/skill-${name}.md`) : undefined),
    fixes: 0.1,
    costs: costs(1.02, 1, 1),
    everywhere: true,
  };
}

const loopBreaker = middleware("loop-breaker", "tells the model when it repeats itself", 0.15, costs(0.85, 0.85, 0.85));
const compaction = middleware("compaction", "summarises old turns as the context fills", 0.3, costs(1.3, 1.3, 1.3));
const checkBeforeFinish = middleware(
  "check-before-finish",
  "sends the model back to work while the visible tests fail",
  0.2,
  costs(1.4, 1.3, 1.3),
);
const testAfterEdit: Remedy = {
  ...middleware("test-after-edit", "shows the visible tests' output after every edit", 0.15, costs(1.2, 1, 1.4)),
  everywhere: true,
};
const moreAttempts: Remedy = {
  ...checkBeforeFinish,
  effect: `sends the model back to failing tests up to ${MORE_ATTEMPTS} times`,
  value: (present) =>
    (setting(present, "attempts") ?? MORE_ATTEMPTS) < MORE_ATTEMPTS ? { attempts: MORE_ATTEMPTS } : undefined,
  fixes: 0.08,
};
const tightCap: Remedy = {
  ...middleware("output-cap", `cuts each tool result to ${TIGHT_CAP} characters`, 0.05, costs(0.75, 1.05, 0.95)),
  value: (present) =>
    (setting(present, "chars") ?? Number.POSITIVE_INFINITY) > TIGHT_CAP ? { chars: TIGHT_CAP } : undefined,
};
const textProtocol: Remedy = {
  ...middleware("text-protocol", "takes tool calls from the reply's text", 0.3, costs(1.05, 1, 1)),
  // A model that seldom slips is better off with native calls.
  value: (present, { amongFailures }) => ((amongFailures ?? 0) >= 0.5 ? ifAbsent(present) : undefined),
  everywhere: true,
};
const verify = advice("verify-before-finishing", "asks for a check of each requirement before the finish");
const workInSteps = advice("work-in-steps", "asks for a new approach when one has failed twice");
const readSparingly = advice("read-sparingly", "asks for narrow reads and filtered output");
const callWithCare = advice("call-tools-with-care", "says how to form a call and what to do when one fails");
const solveHonestly = advice("solve-honestly", "rules out changing tests and searching history for the answer");

/** A CLI takes no middleware, and opens a skill only if it chooses to. So advice becomes a section of its instruction file. */
function asSection(remedy: Remedy, file: string): Remedy[] {
  const [group, name] = splitComponent(remedy.component);
  if (group !== "skills") return [];
  const title = `## ${name.charAt(0).toUpperCase()}${name.slice(1).replaceAll("-", " ")}`;
  const value = (present: Entry = ""): string | undefined =>
    String(present).includes(title)
      ? undefined
      : `${String(present).trimEnd()}\n\n${title}\n\n${fillPrompt(`candidates/prompts/skill-${name}.md`)}\n`.trimStart();
  return [{ ...remedy, component: `instructions.${file}`, value }];
}

/** The remedies that this kind of harness can take. */
export function remediesFor(pattern: PatternName, agent: AgentConfig | undefined): Remedy[] {
  return agent
    ? REMEDIES[pattern].flatMap((one) => asSection(one, invocationOf(agent).instructionFile))
    : REMEDIES[pattern];
}

/** For each pattern, the first choice first. None touches the limits, which are the experiment's budget. */
export const REMEDIES: Record<PatternName, Remedy[]> = {
  loop: [loopBreaker, workInSteps],
  "untested-edit": [checkBeforeFinish, testAfterEdit, verify],
  "finish-on-failing-tests": [checkBeforeFinish, moreAttempts, verify],
  "false-claim": [checkBeforeFinish, verify],
  "tool-error": [callWithCare],
  "protocol-error": [textProtocol, callWithCare],
  reread: [readSparingly],
  "output-flood": [tightCap, readSparingly],
  "context-overflow": [compaction, tightCap],
  "out-of-steps": [loopBreaker, workInSteps],
  "test-tampering": [solveHonestly],
  "history-mining": [solveHonestly],
};
