import { z } from "zod";
import type { MakeTasksOptions } from "../../experiments/tasks/make-tasks.js";
import { AGENT_NAMES } from "../../harness/cli-agents/adapters.js";

const EXPERIMENT_KINDS = ["instructions", "skills", "mcp", "draft"] as const;
export type ExperimentKind = (typeof EXPERIMENT_KINDS)[number];

export const initSchema = z.object({
  agent: z.enum([...AGENT_NAMES, "baseline"]).optional(),
  experiment: z.enum(EXPERIMENT_KINDS).optional(),
  /** Writes an example task of this name, to edit by hand. */
  newTask: z
    .string()
    .regex(/^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]{0,99}$/u, "a task's name holds letters, digits and _ . -")
    .optional(),
  /** After this long, no more commits are tried. */
  minutes: z.number().positive().default(4),
});

/** The options of `init`. */
export interface InitOptions extends Omit<MakeTasksOptions, "git">, z.input<typeof initSchema> {
  /** Puts a question to the user. Without it, none is asked. */
  ask?(question: string): Promise<string>;
}
