import type { Job, JobEnding } from "../protocol.js";
import type { WorkerRecord } from "../registry.js";
import type { Member } from "./worker-pool.js";

const ADD_AGAIN_MS = 2000;

export type AssignmentOutcome = JobEnding | { how: "lost" };

/** A group that a worker has, as its coordinator sees it. */
export interface Assignment {
  delivery: string;
  group: string;
  model: string;
  member: Member;
  /** Whether an earlier coordinator of the run made this assignment. */
  adopted: boolean;
  /** Kept until the worker is seen to have it, since Redis may lose it. */
  job?: Job;
  addedAt: number;
}

export interface Assignments {
  byDelivery: ReadonlyMap<string, Assignment>;
  byGroup: ReadonlyMap<string, Assignment>;
  /** Registers the assignment and resolves when it ends. Until then, no other delivery may write to the group. */
  open(assignment: Assignment): Promise<AssignmentOutcome>;
  end(delivery: string, outcome: AssignmentOutcome): void;
  /** Marks a delivery that may still be running, and whose records are no longer wanted. */
  disown(delivery: string): void;
  isOver(delivery: string): boolean;
  /** Ends the assignments whose worker has gone. Returns the jobs to enqueue again, and the deliveries to stop. */
  review(records: readonly WorkerRecord[]): { unseen: Assignment[]; disowned: string[] };
}

export function openAssignments(): Assignments {
  const byDelivery = new Map<string, Assignment & { resolve(outcome: AssignmentOutcome): void }>();
  const byGroup = new Map<string, Assignment>();
  /** Deliveries that have ended or were disowned. Each is kept for as long as a worker's heartbeat lists it. */
  const over = new Map<string, "ended" | "disowned">();

  function end(delivery: string, outcome: AssignmentOutcome): void {
    over.set(delivery, outcome.how === "lost" ? "disowned" : "ended");
    const assignment = byDelivery.get(delivery);
    if (!assignment) return;
    byDelivery.delete(delivery);
    byGroup.delete(assignment.group);
    assignment.resolve(outcome);
  }

  return {
    byDelivery,
    byGroup,
    end,
    open: (assignment) =>
      new Promise((resolve) => {
        byDelivery.set(assignment.delivery, Object.assign(assignment, { resolve }));
        byGroup.set(assignment.group, assignment);
      }),
    disown: (delivery) => void over.set(delivery, "disowned"),
    isOver: (delivery) => over.has(delivery),
    review(records) {
      // A worker of another version may list nothing.
      const listed = new Set(
        records.flatMap(({ heartbeat }) => heartbeat.holds?.map(({ delivery }) => delivery) ?? []),
      );
      const present = new Set(records.map(({ id }) => id));
      const unseen: Assignment[] = [];
      for (const assignment of byDelivery.values()) {
        const { delivery, member, adopted } = assignment;
        if (listed.has(delivery)) assignment.job = undefined;
        if (member.lost) end(delivery, { how: "lost" });
        else if (member.heartbeat.left || (adopted && present.has(member.id) && !listed.has(delivery)))
          end(delivery, { how: "returned" });
        else if (assignment.job && performance.now() - assignment.addedAt > ADD_AGAIN_MS) unseen.push(assignment);
      }
      const disowned = [...over].filter(([, how]) => how === "disowned").map(([delivery]) => delivery);
      for (const delivery of over.keys()) if (!listed.has(delivery)) over.delete(delivery);
      return { unseen, disowned };
    },
  };
}
