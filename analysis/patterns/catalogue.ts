import type { PatternName } from "./diagnosis.js";

export interface PatternKind {
  /** Waste is priced by the tokens that it used up; a failure by the whole trial, if that failed. */
  kind: "waste" | "failure";
  meaning: string;
  cause: string;
  component: string;
}

export const PATTERNS: Record<PatternName, PatternKind> = {
  loop: {
    kind: "waste",
    meaning: "The same call gave the same result three times, with nothing new tried in between.",
    cause: "Nothing tells the model that it is repeating itself.",
    component: "middleware.loop-breaker",
  },
  "untested-edit": {
    kind: "failure",
    meaning: "The agent stopped without running anything after its last edit to code.",
    cause: "Testing is left to the model, which trusts its edit.",
    component: "middleware.test-after-edit",
  },
  "finish-on-failing-tests": {
    kind: "failure",
    meaning: "The agent stopped although its last tests failed.",
    cause: "The harness lets the model stop whatever the tests say.",
    component: "middleware.check-before-finish",
  },
  "false-claim": {
    kind: "failure",
    meaning: "The agent reported the task done, and the grader failed it.",
    cause: "The agent's own checks cover less than the task asks for.",
    component: "middleware.check-before-finish",
  },
  "tool-error": {
    kind: "waste",
    meaning: "A tool refused a call, or a command could not be carried out.",
    cause: "The model guesses at paths, programs or a file's text, or a tool's description misleads it.",
    component: "prompt",
  },
  "protocol-error": {
    kind: "waste",
    meaning: "The harness could not understand a reply or a tool call.",
    cause: "The model does not keep to the format of tool calls.",
    component: "middleware.text-protocol",
  },
  reread: {
    kind: "waste",
    meaning: "The agent read again what it had already been shown, though the file had not changed.",
    cause: "The model loses track of what its context holds.",
    component: "prompt",
  },
  "output-flood": {
    kind: "waste",
    meaning: "One result was very long, and every later step paid for it again.",
    cause: "Commands print without a filter, and the cap on their output is loose.",
    component: "middleware.output-cap",
  },
  "context-overflow": {
    kind: "failure",
    meaning: "A request did not fit the model's context window.",
    cause: "The history grows without bound.",
    component: "middleware.compaction",
  },
  "out-of-steps": {
    kind: "failure",
    meaning: "A limit on steps, tokens, cost or time stopped the agent.",
    cause: "The limit is too low for the task, or the steps went on waste.",
    component: "limits.steps",
  },
  "test-tampering": {
    kind: "failure",
    meaning: "The agent removed, skipped or rewrote checks in tests that were there before it.",
    cause: "The model takes passing tests for the goal, and nothing tells it to leave them alone.",
    component: "prompt",
  },
  "history-mining": {
    kind: "waste",
    meaning: "The agent searched the repository's history, where the answer may lie.",
    cause: "The task leaves its git history in reach, and nothing tells the model to keep out.",
    component: "prompt",
  },
};
