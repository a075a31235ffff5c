import type { TrialRow } from "../../analysis/rows.js";
import type { TrajectoryEvent } from "../../harness/loop/events.js";
import { textOf } from "../../harness/loop/messages.js";
import { totalTokens } from "../../harness/models/model.js";
import { ROW_COLUMNS, resultRow } from "../columns.js";
import type { ResultRecord } from "../journal/records.js";
import type { Cells } from "./table-writer.js";

export function rowCells(row: TrialRow): Cells {
  const cells: Cells = {
    extra: Object.keys(row.extra).length > 0 ? JSON.stringify(row.extra) : null,
    superseded: false,
  };
  for (const { field, name } of ROW_COLUMNS) cells[name] = row[field];
  return cells;
}

export function resultCells(result: ResultRecord): Cells {
  const { outcome, hashes } = result;
  return {
    ...rowCells(resultRow(result)),
    trial: result.trial,
    attempt: result.attempt,
    started_at: result.startedAt,
    tests_passed: outcome.testsPassed,
    tests_failed: outcome.testsFailed,
    steps: outcome.steps,
    protocol_errors: outcome.protocolErrors,
    input_tokens: outcome.usage?.input,
    cache_read_tokens: outcome.usage?.cacheRead,
    cache_write_tokens: outcome.usage?.cacheWrite,
    output_tokens: outcome.usage?.output,
    image_hash: hashes.image,
    harness_hash: hashes.harness,
    model_hash: hashes.model,
    limits_hash: hashes.limits,
    fault: outcome.fault,
    grader_output: outcome.graderOutput,
  };
}

function cellsByKind(event: TrajectoryEvent): Cells {
  switch (event.kind) {
    case "message":
      return { input: event.message.role, output: textOf(event.message) };
    case "model_call": {
      const { completion } = event;
      const common = { duration_ms: completion.durationMs, shared: completion.shared ?? false };
      if (completion.kind === "overflow") {
        return { ...common, output: completion.detail, tokens: totalTokens(completion.charge?.usage ?? null) };
      }
      return {
        ...common,
        output: completion.detail ?? textOf(completion.message),
        tokens: totalTokens(completion.usage),
      };
    }
    case "tool_call": {
      const { call, result, durationMs } = event;
      const { stdout, stderr, exitCode } = result.process ?? {};
      const process = { stdout, stderr, exit_code: exitCode };
      return { tool: call.name, input: call.arguments, output: result.text, duration_ms: durationMs, ...process };
    }
    case "check":
      return { tool: event.name, output: event.output, duration_ms: event.durationMs };
    case "finish":
      return { output: event.stopReason };
  }
}

/** `data` is the whole event. The other columns are what people filter and read. */
export function eventCells(event: TrajectoryEvent): Cells {
  return { kind: event.kind, role: event.role, ...cellsByKind(event), data: JSON.stringify(event), superseded: false };
}
