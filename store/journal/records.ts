import type { MissingSubset } from "../../analysis/ablation/attribution.js";
import type { GatePolicy } from "../../analysis/gate/policy.js";
import type { Scope } from "../../analysis/stats/scope.js";
import type { ArmUsage } from "../../analysis/usage/usage.js";
import type { PackedEvidence } from "../../benchmark/evidence/manifest.js";
import type { TrialOutcome } from "../../benchmark/trial/trial.js";
import type { WorkEnding } from "../../benchmark/trial/work.js";
import type { TrajectoryEvent } from "../../harness/loop/events.js";
import type { Charge, Reply } from "../../harness/models/model.js";
import type { SandboxKind } from "../../harness/sandboxes/registry.js";

/** Where trials run. With a queue, each worker chooses for itself. */
export type Place = SandboxKind | "workers";

/** The version of the journal's format. A reader refuses a later one, and must go on reading every earlier one. */
export const JOURNAL_VERSION = 1;

/** What must not change when a run is resumed. */
export interface RunRecord {
  type: "run";
  version: number;
  run: string;
  createdAt: string;
  seed: number;
  fork: boolean;
  sandbox: Place;
  /** What `--network` named, or null for the default. Absent where workers choose it, and in the first release's runs. */
  network?: string | null;
  /** The version of harness-lab that began the run. */
  release: string;
  /** Absent in a run whose harnesses were hashed without their commands' and skills' files. */
  hashesFiles?: true;
}

export interface ArmRecord {
  type: "arm";
  harness: string;
  model: string;
  harnessHash: string;
  modelHash: string;
  limitsHash: string;
  /** The resolved harness, by component. */
  content: Record<string, unknown>;
  modelSettings: Record<string, unknown>;
  /** The settings of the models that its roles name, by name. */
  roleModels?: Record<string, Record<string, unknown>>;
  notice: string | null;
}

export interface TaskRecord {
  type: "task";
  task: string;
  hash: string;
  /** The image's id, or a local sandbox's kind. Null if the image could not be had. */
  image: string | null;
}

/** The question that a run's trials were made to answer. */
export interface Asked {
  control: string;
  treatments: string[];
  metric?: string;
  margin?: number;
  scope?: Scope;
  sourceModel?: string;
}

/** An answer that a finished run gave. */
export interface EarlierAnswer {
  harnesses: string[];
  /** How many repeats of tasks the run then held of them. */
  size: number;
  /** The run has since grown beyond that. */
  outgrown: boolean;
}

/** A graded or ungraded trial of a stored control. */
export type ControlTrial = [
  task: string,
  repeat: number,
  passed: boolean | null,
  reward: number | null,
  tokens: number | null,
  costUsd: number | null,
  seconds: number | null,
  toolCalls: number | null,
];

/** The control that a run took from another. Its trials are copied, so the answer outlives a change to that run. */
export interface StoredControl {
  run: string;
  harness: string;
  model: string;
  trials: ControlTrial[];
}

/** What later analyses need to know of how the run was made. A later note replaces the keys that it has. */
export interface RunNotes {
  /** The interim analysis (look) at which a run with early stopping ended. */
  look?: number | null;
  /** With `--repeats auto`, the share of the allocation's precision that the run had at that look. */
  information?: number | null;
  /** With `--repeats auto`, the repeats that each task is to reach. */
  allocation?: { harnesses: string[]; repeats: [task: string, repeats: number][] };
  answers?: EarlierAnswer[];
  storedControl?: StoredControl;
  /** For an ablation: its components, those that are on in each harness, and why other subsets were not run. */
  ablation?: { components: string[]; subsets: Record<string, string[]>; invalid?: MissingSubset[] };
  /** Only an export has it, in place of the harnesses and trajectories from which it was counted. */
  usage?: ArmUsage[];
  /** The latest question of any kind. */
  asked?: Asked;
  /** The latest question of each kind, so that asking another of the same trials does not change its answer. */
  compare?: Asked;
  gate?: Asked;
  ablate?: Asked;
  sweep?: Asked;
  leaderboard?: Pick<Asked, "metric">;
  /** The latest gate's policy. It is separate from `asked`, so that a later comparison of the same trials keeps it. */
  policy?: GatePolicy;
  /** How many trials the run will hold once those now being run have ended. */
  planned?: number;
  /** The run's retries so far, so that a report from the store can state them. */
  retried?: { retries?: number; repliesBoughtAgain?: number };
  /** By the model's name: a hash of its address, and the models that its replies have named. */
  endpoints?: Record<string, string>;
  replyModels?: Record<string, string[]>;
  /** True from when groups go to a queue until all that its workers did has been collected. */
  onQueue?: boolean;
  /** Why the run last stopped short of its plan, or null if it did not. */
  halted?: string | null;
  /** The plan's caveats, which every answer repeats. */
  notices?: string[];
}

export interface OfTrial {
  group: string;
  trial: string;
  /** The queue message in which a worker sent it, as DELIVERY:NUMBER: the job attempt's id and the message's number. */
  via?: string;
  /** Its worker had lost the group by then, so it counts only as spend. */
  late?: true;
}

export interface ResultRecord extends OfTrial {
  type: "result";
  attempt: number;
  task: string;
  category: string | null;
  split: string | null;
  harness: string;
  model: string;
  repeat: number;
  startedAt: string;
  hashes: { task: string; image: string | null; harness: string; model: string; limits: string };
  outcome: TrialOutcome;
  /** Over all its attempts. */
  tokensBought: number | null;
  /** The keys of its model requests in order, or null if it was not forked. */
  requests: string[] | null;
  /** It is ungraded and is not tried again, because its finished work cannot be replayed. */
  final?: true;
  /** A regrade could not restore its work, and left it ungraded. */
  unrestored?: true;
  /** The models that its bought replies named, by the name that was asked for. */
  replyModels?: Record<string, string[]>;
  /** What the trial did. The journal's writer stores it beside the journal, so a record that is read back has none. */
  evidence?: PackedEvidence;
  /** Who ran it, if a queue's worker did. */
  worker?: { id: string; sandbox: SandboxKind; build: string };
}

/** What the agent did in a task, or in one of its steps. A retry does the same again. */
export interface WorkRecord extends OfTrial {
  type: "work";
  /** The task's step, from 0. */
  part: number;
  /** The keys of its model requests in order. */
  requests: string[];
  /** Null if the sandbox failed before the work ended. */
  ending: WorkEnding | null;
}

/** Which trial of a run's plan it is. */
export type TrialLabels = Pick<ResultRecord, "task" | "harness" | "model" | "repeat">;

export type TrialRecord =
  /** Earlier releases wrote no `labels`. */
  | (OfTrial & { type: "start"; attempt: number; labels?: TrialLabels })
  /** `seq` counts events from 1, and `step` the model calls so far. */
  | (OfTrial & { type: "event"; attempt: number; seq: number; step: number; event: TrajectoryEvent })
  /** A reply that was bought. Trials of the same `scope` may take it, and agent CLIs only if it has a `recording`. */
  | (OfTrial & { type: "reply"; scope: string; key: string; reply: Reply; recording?: string })
  /** A call that was paid for and gave nothing to replay: an image, or a reply to a prompt that did not fit. */
  | (OfTrial & { type: "charge"; charge: Charge })
  /** A call that broke off or fell silent. It may have been billed, for an amount that nobody told us. */
  | (OfTrial & { type: "lost"; detail: string })
  /** A tool's output that holds a test runner's elapsed time, as first seen in its scope. */
  | (OfTrial & { type: "output"; scope: string; key: string; text: string })
  | WorkRecord
  | ResultRecord
  /** The first step that the trial shares with no sibling, or null if one of them made the same requests throughout. */
  | (OfTrial & { type: "fork"; step: number | null });

/** One line of a run's journal. */
export type JournalRecord = RunRecord | ArmRecord | TaskRecord | { type: "notes"; notes: RunNotes } | TrialRecord;
