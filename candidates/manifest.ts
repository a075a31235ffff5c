import { z } from "zod";
import { refuseNewerFormat } from "../lib/files/stored-files.js";
import { parseInput, readJson } from "../lib/input/input-files.js";
import { isObject } from "../lib/is-object.js";

/** Users keep manifests. A later release may add keys that have defaults; any other change needs a new version. */
export const MANIFEST_VERSION = 1;

const names = z.array(z.string());
const ratio = z.number().positive();

/** `passRate` is a difference of rates. The others are ratios, candidate over control. */
export const predictionSchema = z.object({
  passRate: z.number().min(-1).max(1),
  tokens: ratio,
  toolCalls: ratio,
  latency: ratio,
});
export type Prediction = z.output<typeof predictionSchema>;

const evidenceSchema = z.object({
  pattern: z.string(),
  trials: z.number(),
  examples: z.array(z.object({ trial: z.string(), task: z.string(), step: z.number(), excerpt: z.string() })),
});

const manifestSchema = z.object({
  version: z.literal(MANIFEST_VERSION),
  id: z.string(),
  createdAt: z.string(),
  /** Of the candidate's own harness. */
  hash: z.string(),
  /** The user's active harness. `folder` is relative to the folder of all candidates, and null for a shipped one. */
  base: z.object({ name: z.string(), hash: z.string(), folder: z.string().nullable(), commit: z.string().nullable() }),
  /** The candidate that this one builds on, with what this one adds and what that alone is predicted to do. */
  parent: z.object({ id: z.string(), hash: z.string(), components: names, prediction: predictionSchema }).nullable(),
  prunedFrom: z.string().nullable(),
  /** All that differs from the base, and the hash of each one's new value. */
  components: names,
  componentHashes: z.record(z.string(), z.string()),
  proposer: z.string(),
  rationale: z.string(),
  evidence: z.array(evidenceSchema),
  /** The tasks whose trajectories a proposing model read, and so may have quoted. */
  tasksRead: names,
  /** Against the base. */
  prediction: predictionSchema,
  citations: z.array(z.object({ experience: z.string(), similarity: z.number(), summary: z.string() })),
  /** Signs that it was fitted to particular tasks. */
  flags: names,
});
export type Manifest = z.output<typeof manifestSchema>;

export const acceptanceSchema = z.object({
  version: z.literal(MANIFEST_VERSION),
  harness: z.string(),
  /** Relative to the folder of all candidates. */
  folder: z.string(),
  commit: z.string(),
  revertCommit: z.string().nullable(),
  /** In base64, since git may convert line endings and a revert is exact. Null where there was no file. */
  files: z.array(z.object({ path: z.string(), before: z.string().nullable(), after: z.string() })),
});
export type Acceptance = z.output<typeof acceptanceSchema>;

export function readVersioned<Schema extends z.ZodType>(schema: Schema, path: string): z.output<Schema> {
  const written = readJson(path);
  refuseNewerFormat(path, isObject(written) ? written.version : null, MANIFEST_VERSION);
  return parseInput(schema, written, path);
}

export function readManifest(path: string): Manifest {
  return readVersioned(manifestSchema, path);
}
