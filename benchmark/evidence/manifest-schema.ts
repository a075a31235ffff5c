import { z } from "zod";
import type { EvidenceManifest } from "./manifest.js";

const content = z.string().nullable();
const file = z.object({
  path: z.string(),
  kind: z.enum(["file", "directory", "link"]),
  mode: z.number().int(),
  size: z.number(),
  content,
});
const changedFile = file.extend({ status: z.enum(["added", "modified", "deleted"]), modified: z.number().optional() });

/** Checks a manifest's shape when it is read back. Its paths are checked when they are restored. */
export const manifestSchema: z.ZodType<EvidenceManifest> = z.object({
  change: z
    .object({
      files: z.array(changedFile),
      diff: z.string(),
      start: z.string(),
      outside: z.array(z.string()),
      leftProcess: z.boolean(),
    })
    .nullable(),
  artifacts: z.array(file),
  handover: z.string().optional(),
  graderOutput: content,
  ctrf: content,
  grader: z
    .object({
      files: z.array(file),
      timeoutSeconds: z.number(),
      protectedGlobs: z.array(z.string()),
      settings: z.string().optional(),
    })
    .nullable(),
  cuts: z.array(z.object({ part: z.enum(["change", "diff", "artifacts", "graderOutput"]), reason: z.string() })),
});
