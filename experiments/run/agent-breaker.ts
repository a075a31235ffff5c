import { isUndelivered } from "../../harness/cli-agents/delivery.js";
import type { TrialRecord } from "../../store/journal/records.js";

/** A failure on one task may be that task's fault. Failures on two, with no trial graded, point to the harness. */
const FAILING_TASKS = 2;

/**
 * Detects an agent CLI that does not work at all. The returned function takes each record, and returns the cause once a
 * harness is found broken. `onNotice` is told of each text that did not reach the model.
 */
export function agentCircuitBreaker(onNotice: (notice: string) => void): (record: TrialRecord) => string | null {
  const working = new Set<string>();
  const failing = new Map<string, Set<string>>();
  const undelivered = new Map<string, string[]>();
  return (record) => {
    if (record.type === "event" && isUndelivered(record.event))
      undelivered.set(record.trial, [...(undelivered.get(record.trial) ?? []), record.event.output]);
    if (record.type !== "result") return null;
    const { trial, harness, task, outcome } = record;
    if (outcome.reward !== null) {
      working.add(harness);
      for (const text of undelivered.get(trial) ?? []) onNotice(`In one or more trials of ${harness}, ${text}`);
    }
    undelivered.delete(trial);
    if (outcome.fault !== "agent" || working.has(harness)) return null;
    const tasks = (failing.get(harness) ?? new Set<string>()).add(task);
    failing.set(harness, tasks);
    return tasks.size >= FAILING_TASKS ? `${harness} does not work. ${outcome.error}` : null;
  };
}
