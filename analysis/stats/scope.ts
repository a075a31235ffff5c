import { InputError } from "../../lib/errors.js";

/**
 * Which effect an interval is about. On `these-tasks`, only the luck of the trials is uncertain, so more repeats narrow
 * it without limit. On `similar-tasks`, the tasks are also a sample of others like them.
 */
export const SCOPES = ["these-tasks", "similar-tasks"] as const;
export type Scope = (typeof SCOPES)[number];

export const SCOPE_NAMES: Record<Scope, string> = { "these-tasks": "these tasks", "similar-tasks": "similar tasks" };

export interface BothScopes<Answer> {
  onTheseTasks: Answer;
  onSimilarTasks: Answer;
}

/** What sets the width of an interval. */
export interface Precision {
  scope: Scope;
  /** How many standard errors the interval reaches. */
  z: number;
  /** Only a random part of the planned tasks ran. They stand for the rest, so both scopes get the wider interval. */
  partial?: boolean;
}

/** Whether the interval allows for the luck of the trials alone. */
export function holdsTasksFixed({ scope, partial }: Precision): boolean {
  return scope === "these-tasks" && !partial;
}

export function checkedScope(scope: Scope = "similar-tasks"): Scope {
  if (SCOPES.includes(scope)) return scope;
  throw new InputError(`The scope is "${scope}", but must be ${SCOPES.join(" or ")}.`);
}

export function inBothScopes<Answer>(answerIn: (scope: Scope) => Answer): BothScopes<Answer> {
  return { onTheseTasks: answerIn("these-tasks"), onSimilarTasks: answerIn("similar-tasks") };
}

export function inScope<Answer>(both: BothScopes<Answer>, scope: Scope): Answer {
  return scope === "these-tasks" ? both.onTheseTasks : both.onSimilarTasks;
}
