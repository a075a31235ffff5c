import type { ResolveOptions } from "../../harness/models/resolve.js";
import type { Fault } from "../../lib/errors.js";
import type { TrialRecord } from "../../store/journal/records.js";
import type { Settings } from "../options.js";

// A job stands for a sibling group. Each time that BullMQ hands it to a worker is a delivery. The worker claims the
// group from the run's coordinator, gets an assignment, and sends back records and an ending. See docs/runs.md.

export const PREFIX = "harness-lab";

export const KEYS = {
  /** A line for a worker to show, from a coordinator of another version. This key must never change. */
  notice: (worker: string) => `${PREFIX}:notice:${worker}`,
  /** The `Orders` of the run's coordinator. They expire soon after it dies. */
  orders: (run: string) => `${PREFIX}:run:${run}:orders`,
  /** A stream of the messages that are not yet in the run's journal. The name is that of earlier releases. */
  messages: (run: string) => `${PREFIX}:run:${run}:letters`,
  /** Names the delivery that is running the group. Unlike BullMQ's lock, it comes back after an outage of Redis. */
  running: (run: string, group: string) => `${PREFIX}:run:${run}:running:${group}`,
  /** A hash: how many messages were `sent` and `acked`, the `assignment`, and whether the delivery is to `stop`. */
  delivery: (id: string) => `${PREFIX}:delivery:${id}`,
  bundle: (hash: string) => `${PREFIX}:bundle:${hash}`,
};

/** A worker that is silent for this long loses the locks on its jobs. */
export const LOCK_MS = 6000;
/** The life of `KEYS.running`. It is shorter than a lock's, so that it never holds up a job that has stalled. */
export const RUNNING_MS = 4000;
export const ORDERS_MS = 15_000;
/** How long finished work waits in Redis for a coordinator that was killed. */
export const LONG_LIFE_MS = 7 * 24 * 3_600_000;
/** The expiry of keys that can be recreated, or that are renewed while they are needed. */
export const SHORT_LIFE_MS = 600_000;

/** The data of a BullMQ job. `run` tells runs apart across stores. */
export interface JobData {
  run: string;
  group: string;
}

/** What a run's coordinator publishes for all of the run's deliveries. */
export interface Orders {
  /** The id of this invocation of the coordinator. A resumed run gets a new one. */
  invocation: string;
  /** Why no more model calls may be made, or null. */
  halt: { fault: Fault; message: string } | null;
  /** Why an endpoint counts as down, by the model's name. */
  down: Record<string, string>;
  /** Set when the run is cancelled. `soon` lets the calls in flight end, since they are paid for. */
  stop: "soon" | "now" | null;
}

export type ModelSettings = Pick<Settings, "profiles" | "baseUrl" | "apiKeyEnv" | "retries"> &
  Pick<ResolveOptions, "protocols"> & {
    /** A hash of each model's address, against which a worker checks a query of its own. */
    endpoints?: Record<string, string>;
  };

/** The coordinator's answer to a claim: all that a worker needs to run the group from where it stands. */
export interface Assignment {
  /** What the user calls the run. */
  name: string;
  group: string;
  task: { name: string; bundle: string };
  model: string;
  repeat: number;
  trials: { id: string; harness: string; bundle: string; unshared: boolean }[];
  settings: ModelSettings & Pick<Settings, "seed" | "fork" | "budgetUsd" | "budgetTokens">;
  earlier: TrialRecord[];
  /** The group's last record in the journal, which this delivery's first must follow. */
  after: string;
  /** Run even if the endpoint is unreachable. No worker reaches it, so passing the group on is no use. */
  insist: boolean;
}

export interface Refusal {
  /** What the worker cannot run: one of `scopesOf` the group. */
  scope: string;
  reason: string;
  /** Whether the refusal may be temporary, because an endpoint gave no reply. */
  passing: boolean;
  /** An `install`, an MCP server or a model's probe failed. If every worker says so, the run ends. */
  badInput?: boolean;
}

export type DeliveryEnding = { how: "done" } | { how: "returned" } | ({ how: "refused" } & Refusal);

export type MessageContent =
  | { kind: "claim" }
  /** `after` names the record that this one follows. The journal takes it only directly after that one. */
  | { kind: "record"; after: string; record: TrialRecord }
  | { kind: "warning"; message: string }
  | { kind: "end"; ending: DeliveryEnding };

export interface Sender {
  worker: string;
  group: string;
  delivery: string;
}

/** What a worker tells the coordinator. `number` counts a delivery's messages from 1. */
export type QueueMessage = MessageContent & Sender & { number: number };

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
