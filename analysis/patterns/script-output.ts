import { z } from "zod";
import { readLooseJson } from "../../harness/models/replies/loose-json.js";

const commandResultSchema = z
  .object({ output: z.string(), exit_code: z.number().optional(), session_id: z.number().optional() })
  .refine((result) => (result.exit_code ?? result.session_id) !== undefined);

/** A command that is still running has a session and no exit code. */
export type CommandResult = z.infer<typeof commandResultSchema>;

/** What Codex answers to a script, or to a wait for one. */
export interface ScriptReply {
  /** The id by which to wait for the script, if it is still running. */
  cell: string | null;
  printed: string;
  /** What the script threw. */
  error: string | null;
}

const HEADER = /^Script (?:running with cell ID (\S+)|(\w+)).*\nWall time.*\nOutput:\n{0,2}/;
const ERROR_MARK = "Script error:\n";

/** Null for the result of any other tool. */
export function scriptReplyIn(text: string): ScriptReply | null {
  const header = HEADER.exec(text);
  if (!header) return null;
  const [whole, cell = null, status] = header;
  const body = text.slice(whole.length);
  const errorAt = status === "failed" ? body.lastIndexOf(ERROR_MARK) : -1;
  if (errorAt < 0) return { cell, printed: body, error: null };
  return { cell, printed: body.slice(0, errorAt), error: body.slice(errorAt + ERROR_MARK.length) };
}

function resultsWithin(value: unknown): CommandResult[] {
  if (typeof value !== "object" || value === null) return [];
  const { data } = commandResultSchema.safeParse(value);
  return data ? [data] : Object.values(value).flatMap(resultsWithin);
}

/** The commands' results that a script printed as JSON, and all that it printed with those as plain text. */
export function commandResultsIn(printed: string): { results: CommandResult[]; plain: string } {
  const results: CommandResult[] = [];
  const starts = /^[[{]|\{"chunk_id"/gm;
  let plain = "";
  let copied = 0;
  for (let start = starts.exec(printed); start; start = starts.exec(printed)) {
    // Codex cuts a long result in its middle, even within an escape, so the JSON may not be strict.
    const json = readLooseJson(printed, start.index);
    if (!json) continue;
    starts.lastIndex = json.end;
    const found = resultsWithin(json.value);
    if (found.length === 0) continue;
    results.push(...found);
    plain += [printed.slice(copied, start.index), ...found.map(({ output }) => output)].join("\n");
    copied = json.end;
  }
  return { results, plain: plain + printed.slice(copied) };
}
