import type { Completion } from "../models/model.js";
import type { ToolResult } from "../tools/tool.js";
import type { Message, ToolCall } from "./messages.js";

/** All of these are the agent's own outcome: the workspace is graded as it stands. */
export type StopReason =
  | "done"
  | "step_limit"
  | "token_limit"
  | "cost_limit"
  | "time_limit"
  | "context_overflow"
  | "protocol_errors"
  /** The model declined, or the provider's content policy stopped it. */
  | "refusal"
  | "crashed"
  /** Only workflows use the rest: one asked a question, is waiting for a person, or reached a cap of its own. */
  | "question"
  | "hold"
  | "round_limit"
  | "item_limit";

export type EventBody =
  /** A system or user message. */
  | { kind: "message"; message: Message }
  /** One step. */
  | { kind: "model_call"; completion: Completion }
  /** `result` is what the model was shown, after all middleware. */
  | { kind: "tool_call"; call: ToolCall; result: ToolResult; durationMs: number }
  /** Something that the harness ran by itself, such as the tests before the finish. */
  | { kind: "check"; name: string; passed: boolean; output: string; durationMs: number }
  /** `stopReason` is a StopReason in our own trials. An imported trial may carry its tool's word. */
  | { kind: "finish"; stopReason: string; claimed: boolean | null };

/** `role` is the part that the agent plays in a workflow; a lone agent's is "agent". Unknown durations are NaN. */
export type TrajectoryEvent = EventBody & { role: string };
