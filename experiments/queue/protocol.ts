import type { ResolveOptions } from "../../harness/models/resolve.js";
import type { SandboxKind } from "../../harness/sandboxes/registry.js";
import type { Fault } from "../../lib/errors.js";
import type { TrialRecord } from "../../store/journal/records.js";
import type { Settings } from "../options.js";

/**
 * Increase this with any change to this file's keys or shapes. `Heartbeat.version`, and the two keys that carry it,
 * must never change.
 */
export const PROTOCOL = 1;

export const PREFIX = "harness-lab";

export const KEYS = {
  /** A hash of each worker's latest heartbeat. */
  workers: `${PREFIX}:workers`,
  /** A line for a worker to show, from a coordinator that will not use it. */
  notice: (worker: string) => `${PREFIX}:notice:${worker}`,
  /** The `Orders` of the run's coordinator. They expire soon after it dies. */
  orders: (run: string) => `${PREFIX}:run:${run}:orders`,
  /** A stream of the messages that are not yet in the run's journal. */
  messages: (run: string) => `${PREFIX}:run:${run}:letters`,
  /** A hash: how many messages were `sent` and `acked`, and whether the delivery is to `stop`. */
  delivery: (id: string) => `${PREFIX}:delivery:${id}`,
  bundle: (hash: string) => `${PREFIX}:parcel:${hash}`,
  /** A set of the bundles that workers need and did not find. */
  wanted: `${PREFIX}:wanted`,
};

export const HEARTBEAT_MS = 1000;
/** A worker that is silent for this long, while Redis answers, has lost its groups. */
export const SILENCE_MS = 6000;
export const ORDERS_MS = 15_000;
/** How long finished work waits in Redis for a coordinator that was killed. */
export const MESSAGES_MS = 7 * 24 * 3_600_000;
/** The expiry of keys that can be recreated, or that are renewed while they are needed. */
export const SHORT_LIFE_MS = 600_000;

export interface Heartbeat {
  /** The package's version, the protocol's, and a hash of the code that runs trials. */
  version: string;
  sandbox: SandboxKind;
  /** How many groups it runs at once: 0 while it is leaving, or while its sandbox is broken. */
  slots: number;
  /** This is its last heartbeat. */
  left: boolean;
  /** The deliveries that it runs, or whose messages are not yet acknowledged. */
  holds: { delivery: string; run: string; group: string }[];
}

export interface Halt {
  fault: Fault;
  message: string;
}

/** What a run's coordinator publishes for its workers. */
export interface Orders {
  /** The id of this invocation of the coordinator. A resumed run gets a new one. */
  sitting: string;
  /** Why no more model calls may be made, or null. */
  halt: Halt | null;
  /** Why an endpoint counts as down, by the model's name. */
  down: Record<string, string>;
}

export type ModelSettings = Pick<Settings, "profiles" | "baseUrl" | "apiKeyEnv" | "retries"> &
  Pick<ResolveOptions, "protocols"> & {
    /** A hash of each model's address, against which a worker checks a query of its own. */
    endpoints?: Record<string, string>;
  };

/** One attempt to run a sibling group on one worker. Such an attempt is called a delivery. */
export interface Job {
  version: string;
  /** The id of this attempt. */
  delivery: string;
  /** Tells runs apart across stores. `name` is what the user calls it. */
  run: string;
  name: string;
  /** The id of the coordinator's invocation, as in `Orders`. */
  sitting: string;
  group: string;
  task: { name: string; bundle: string };
  model: string;
  repeat: number;
  trials: { id: string; harness: string; bundle: string; unshared: boolean }[];
  settings: ModelSettings & Pick<Settings, "seed" | "fork" | "budgetUsd" | "budgetTokens">;
  earlier: TrialRecord[];
  /** The group's last record in the journal, which this delivery's first must follow. */
  after: string;
  /**
   * Run even if the endpoint is unreachable. No worker reaches it, so it is an outage, and passing the group on is no
   * use.
   */
  insist: boolean;
}

export interface Refusal {
  /** What the worker cannot run: one of `scopesOf` the group. */
  scope: string;
  reason: string;
  /** Whether the refusal may be temporary, because an endpoint gave no reply. */
  passing: boolean;
}

export type JobEnding = { how: "done" } | { how: "returned" } | ({ how: "refused" } & Refusal);

export type MessageContent =
  /** `after` names the record that this one follows. The journal takes it only directly after that one. */
  | { kind: "record"; after: string; record: TrialRecord }
  | { kind: "warning"; message: string }
  | { kind: "end"; ending: JobEnding };

/** What a worker tells the coordinator. `number` counts a delivery's messages from 1. */
export type QueueMessage = MessageContent & { delivery: string; number: number };

export const SCOPES = {
  task: (task: string) => `the task ${task}`,
  model: (model: string) => `the model ${model}`,
  harness: (harness: string) => `the harness ${harness}`,
  pair: (task: string, harness: string) => `the harness ${harness} on the task ${task}`,
};

export function scopesOf(task: string, model: string, harnesses: readonly string[]): string[] {
  const own = harnesses.flatMap((harness) => [SCOPES.harness(harness), SCOPES.pair(task, harness)]);
  return [SCOPES.model(model), SCOPES.task(task), ...own];
}
