import { z } from "zod";
import { LIMITS } from "../../lib/input/limits.js";

const SHARE = "expected a number between 0 and 1, where 0.1 is 10 points";

const level = z.enum(["reject", "warn", "off"]);

/** What each check does to the decision when it fails. */
export type CheckLevel = z.infer<typeof level>;

export const gatePolicySchema = z.strictObject({
  overall: level.default("reject").describe("What follows if the pass rate over all tasks fails its check"),
  categories: level.default("reject").describe("The same, for the pass rate in each category"),
  holdout: level.default("reject").describe("The same, for the pass rate on the holdout tasks"),
  previouslyPassing: level
    .default("reject")
    .describe("The same, for a fresh rerun of the tasks that passed before and fail now"),
  cost: level.default("warn").describe("The same, for cost per trial, or tokens where cost is unknown"),
  latency: level.default("warn").describe("The same, for seconds per trial"),
  margin: z
    .number(SHARE)
    .gt(0, SHARE)
    .lt(1, SHARE)
    .default(0.1)
    .describe("The drop that a check must rule out to pass: 0.1 is 10 points"),
  costMargin: z
    .number()
    .min(0)
    .default(0.1)
    .describe("The rise in cost that a check must rule out to pass: 0.1 is 10%"),
  latencyMargin: z
    .number()
    .min(0)
    .default(0.1)
    .describe("The rise in latency that a check must rule out to pass: 0.1 is 10%"),
  minCategoryTasks: z.int().min(1).default(6).describe("A category with fewer tasks is too small to test"),
  rerunRepeats: z
    .int()
    .min(1)
    .max(LIMITS.repeats)
    .default(5)
    .describe("How often each suspect task is rerun in each arm"),
});

/** The gate's margins, and what each failed check does to its decision. */
export type GatePolicy = z.infer<typeof gatePolicySchema>;
