import type { SandboxProvider } from "../../benchmark/trial/sandbox-provider.js";
import { ungraded } from "../../benchmark/trial/trial.js";
import type { Probe } from "../../harness/models/model.js";
import type { InfrastructureError } from "../../lib/errors.js";
import type { JournalRecord, TrialRecord } from "../../store/journal/records.js";
import type { Plan } from "./plan.js";
import type { RunState } from "./run-state.js";
import { type Group, runGroup } from "./sibling-group.js";
import type { TaskImages } from "./task-images.js";

/** What a runner reads from and writes to the run's journal. */
export interface RunJournal {
  state: RunState;
  recall(group: string): Promise<TrialRecord[]>;
  record(record: JournalRecord): void;
}

/** What a runner may ask of the scheduler, or report to it. Models are identified by name. */
export interface SchedulerHooks {
  /** Asked once there is room for the group. It waits out a pause, if one is due. */
  mayStart(group: Group, signal: AbortSignal): Promise<boolean>;
  /** Why no more model calls may be made, or null. */
  refusal(): InfrastructureError | null;
  /** Why the model's endpoint counts as down, or null. */
  down(model: string): string | null;
  replied(model: string): void;
  record(record: TrialRecord): void;
}

/** Where groups run: in this process, or on a queue's workers. */
export interface Runner {
  /** How many groups it can be given at once. This may change. */
  width(): number;
  run(group: Group, hooks: SchedulerHooks, signal: AbortSignal): Promise<void>;
  /** Ends a pass. Returns why some of its groups could run nowhere, or null. */
  endPass(): string | null;
  close(): Promise<void>;
}

export function unlessDown(down: string | null | undefined): ReturnType<typeof ungraded> | null {
  return down ? ungraded("endpoint", `Not started, as the endpoint is down. ${down}`) : null;
}

export function localRunner(
  plan: Plan,
  journal: RunJournal,
  {
    sandboxProvider,
    taskImages,
    probes,
    width,
  }: { sandboxProvider: SandboxProvider; taskImages: TaskImages; probes: ReadonlyMap<string, Probe>; width: number },
): Runner {
  const { seed, fork } = plan.settings;
  return {
    width: () => width,
    async run(group, hooks, signal) {
      if (!(await hooks.mayStart(group, signal))) return;
      const { image, problem } = await taskImages.obtain(group.task, journal);
      await runGroup(group, {
        seed,
        fork,
        sandboxProvider,
        signal,
        image,
        windowOf: (model) => probes.get(model)?.contextWindow ?? null,
        sourceOf: plan.sourceOf,
        earlier: await journal.recall(group.id),
        admit() {
          const refusal = hooks.refusal();
          if (refusal) throw refusal;
        },
        replied: () => hooks.replied(group.model.name),
        preempt: () => (problem ? ungraded("sandbox", problem) : unlessDown(hooks.down(group.model.name))),
        record: hooks.record,
      });
      await taskImages.removeUnneeded(journal.state);
    },
    endPass: () => null,
    close: taskImages.close,
  };
}
