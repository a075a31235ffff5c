import { WorkOver } from "../../benchmark/trial/work.js";
import type { Reply } from "../../harness/models/model.js";
import type { WorkRecord } from "../../store/journal/records.js";

/** What an earlier attempt did in the step that is under way. `requests` loses each key as it is replayed. */
export type Replay = Pick<WorkRecord, "requests" | "ending">;

/** Follows one attempt through the steps of its task. */
export interface WorkLog {
  /** What to replay in the step that is under way. */
  replay(): Replay | undefined;
  /** Moves on to the next step. `ending` is null if the sandbox failed under this one. */
  endStep(ending: WorkRecord["ending"]): void;
}

/** `requests` grows as the attempt goes on. `onWork` is told of work that a later attempt must replay. */
export function logWork(
  earlier: readonly WorkRecord[],
  requests: readonly string[],
  onWork: (work: Pick<WorkRecord, "part" | "requests" | "ending">) => void,
): WorkLog {
  const replays: Replay[] = earlier.map((work) => ({ ending: work.ending, requests: [...work.requests] }));
  let part = 0;
  let partStart = 0;
  return {
    replay: () => replays[part],
    endStep(ending) {
      const made = requests.slice(partStart);
      const before = replays[part];
      // Keep the earlier record if its work had finished, or if this attempt failed before replaying all of it.
      const isNew = !before || (!before.ending && (ending !== null || before.requests.length === 0));
      if (isNew && (ending || made.length > 0)) onWork({ part, requests: made, ending });
      part++;
      partStart = requests.length;
    },
  };
}

/**
 * The key of the recorded request that a new one stands for: the same one, else the next in order. Finished work ends
 * when its replies are used up.
 */
export function takeRecorded({ requests, ending }: Replay, key: string, replies: ReadonlyMap<string, Reply>): string {
  const [recorded] = requests.splice(Math.max(0, requests.indexOf(key)), 1);
  if (recorded && replies.has(recorded)) return recorded;
  if (ending && requests.length === 0) throw new WorkOver(ending);
  return key;
}
