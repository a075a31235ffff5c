import { z } from "zod";
import { type Charge, type Completion, chargeOf, type Usage } from "../models/model.js";
import type { StopReason } from "./events.js";

export const limitsSchema = z.strictObject({
  steps: z.number().int().positive().nullable().default(100).describe("Model calls. The stop reason is `step_limit`"),
  tokens: z
    .number()
    .int()
    .positive()
    .nullable()
    .default(null)
    .describe("Input, cache-read, cache-write and output tokens together. The stop reason is `token_limit`"),
  costUsd: z.number().positive().nullable().default(null).describe("US dollars. The stop reason is `cost_limit`"),
  seconds: z
    .number()
    .positive()
    .nullable()
    .default(null)
    .describe("Model and tool time. The task's own limit applies if it is lower. The stop reason is `time_limit`"),
  protocolErrors: z
    .number()
    .int()
    .positive()
    .nullable()
    .default(5)
    .describe("Replies in a row that were empty, truncated or malformed. The stop reason is `protocol_errors`"),
});
export type Limits = z.output<typeof limitsSchema>;

/** What a trial has used. A total is null if any step's share of it is unknown. */
export interface Reading {
  steps: number;
  usage: Usage | null;
  costUsd: number | null;
  durationMs: number;
  toolCalls: number;
  protocolErrors: number;
}

/**
 * Counts a trial's usage across all its roles. It sums recorded durations, so a replayed reply counts the same as a new
 * one.
 */
export interface Meter {
  readonly limits: Limits;
  countStep(completion: Completion): void;
  /** Counts a model call that is not an agent step, such as generating an image. */
  countCharge(charge: Charge): void;
  countTime(durationMs: number): void;
  countToolCall(protocolError: boolean): void;
  countUnusableReply(): void;
  remainingMs(): number;
  /** The limit that forbids another step. */
  exceeded(): StopReason | null;
  read(): Reading;
}

export function createMeter(limits: Limits): Meter {
  const usage: Usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
  const sums = { steps: 0, costUsd: 0, durationMs: 0, toolCalls: 0, protocolErrors: 0 };
  const known = { usage: true, cost: true };
  const reached = (used: number, limit: number | null): boolean => limit !== null && used >= limit;

  function countCharge(charge: Charge): void {
    known.usage &&= charge.usage !== null;
    known.cost &&= charge.costUsd !== null;
    sums.costUsd += charge.costUsd ?? 0;
    for (const kind of ["input", "cacheRead", "cacheWrite", "output"] as const) {
      usage[kind] += charge.usage?.[kind] ?? 0;
    }
  }

  return {
    limits,
    countStep(completion) {
      sums.steps++;
      sums.durationMs += completion.durationMs;
      const charge = chargeOf(completion);
      if (charge) countCharge(charge);
    },
    countCharge,
    countUnusableReply() {
      sums.protocolErrors++;
    },
    countTime(durationMs) {
      sums.durationMs += durationMs;
    },
    countToolCall(protocolError) {
      sums.toolCalls++;
      if (protocolError) sums.protocolErrors++;
    },
    remainingMs: () => (limits.seconds ?? Number.POSITIVE_INFINITY) * 1000 - sums.durationMs,
    exceeded() {
      if (reached(sums.durationMs / 1000, limits.seconds)) return "time_limit";
      if (reached(sums.steps, limits.steps)) return "step_limit";
      if (reached(usage.input + usage.cacheRead + usage.cacheWrite + usage.output, limits.tokens)) return "token_limit";
      return reached(sums.costUsd, limits.costUsd) ? "cost_limit" : null;
    },
    read: () => ({ ...sums, usage: known.usage ? { ...usage } : null, costUsd: known.cost ? sums.costUsd : null }),
  };
}
