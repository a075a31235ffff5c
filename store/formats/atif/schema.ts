import { z } from "zod";
import { contentSchema } from "../trajectory.js";

/** Our key in each `extra` object. It holds what ATIF has no field for. */
export const OURS = "harness_lab";

const text = z.string().nullish();
const count = z.number().nullish();
const extra = z.record(z.string(), z.unknown()).nullish();

const resultSchema = z.object({
  source_call_id: text,
  content: contentSchema,
  subagent_trajectory_ref: z.array(z.object({ trajectory_path: text })).nullish(),
  extra,
});
const stepSchema = z.object({
  source: z.enum(["system", "user", "agent"]),
  timestamp: text,
  model_name: text,
  message: contentSchema,
  reasoning_content: text,
  tool_calls: z
    .array(z.object({ tool_call_id: z.string(), function_name: z.string(), arguments: z.unknown().optional(), extra }))
    .nullish(),
  observation: z.object({ results: z.array(resultSchema) }).nullish(),
  metrics: z
    .object({ prompt_tokens: count, completion_tokens: count, cached_tokens: count, cost_usd: count, extra })
    .nullish(),
  llm_call_count: count,
  is_copied_context: z.boolean().nullish(),
  extra,
});

/** The parts of versions 1.0 to 1.8 that we read. Later minor versions only add fields. */
export const atifSchema = z.object({
  session_id: text,
  agent: z.object({ name: z.string(), version: text.catch(null), model_name: text }),
  steps: z.array(stepSchema),
  final_metrics: z
    .object({ total_prompt_tokens: count, total_completion_tokens: count, total_cost_usd: count })
    .nullish(),
  continued_trajectory_ref: text,
  extra,
});

export type Atif = z.infer<typeof atifSchema>;
export type AtifStep = z.infer<typeof stepSchema>;
export type AtifResult = z.infer<typeof resultSchema>;
