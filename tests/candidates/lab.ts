import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { compareArms } from "../../analysis/compare/compare.js";
import { readTree } from "../../benchmark/load/file-tree.js";
import type { Candidate } from "../../candidates/candidate.js";
import { createCandidate, originOf } from "../../candidates/create.js";
import type { Changes } from "../../candidates/edit/entries.js";
import { applyChanges } from "../../candidates/edit/snapshot.js";
import type { Source } from "../../experiments/results/source.js";
import { textParts } from "../../harness/loop/messages.js";
import { blankRow } from "../../store/formats/results.js";
import { candidatePlaces } from "../../store/paths.js";
import { type Files, tempFolder, writeFiles } from "../support/files.js";

export const PREDICTION = { passRate: 0.1, tokens: 1.2, toolCalls: 1, latency: 1 };

export const MINE = {
  "harness.json": '{\n\t"extends": "baseline",\n\t"prompt": "prompt.md",\n\t"limits": { "steps": 60 }\n}\n',
  "prompt.md": "Be brief.\r\nBe right.",
};

/** A project with a store, and a harness in the folder `mine`. */
export function project(files: Files = MINE) {
  const root = tempFolder();
  return { root, store: join(root, ".harness-lab"), mine: writeFiles(join(root, "mine"), files) };
}

export async function candidateOf(store: string, harness: string, changes: Changes): Promise<Candidate> {
  const places = candidatePlaces(store);
  const origin = await originOf(places, harness);
  return createCandidate(places, origin, await applyChanges(origin.harness.content, changes), {
    proposer: "test",
    evidence: [],
    tasksRead: [],
    citations: [],
    flags: [],
    rationale: `Try ${Object.keys(changes)}.`,
    prediction: PREDICTION,
  });
}

export function git(folder: string, ...words: string[]): string {
  const identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"];
  return execFileSync("git", [...identity, ...words], { cwd: folder, encoding: "utf8", stdio: "pipe" }).trim();
}

export function commitAll(root: string): void {
  git(root, "init");
  git(root, "add", ".");
  git(root, "commit", "-m", "Start");
}

/** Every file and folder, with its exact bytes. */
export function contentsOf(folder: string): Record<string, string> {
  return Object.fromEntries(readTree(folder).map(({ path, bytes }) => [path, Buffer.from(bytes).toString("latin1")]));
}

/** A failed trial for each task, in which the agent repeats one command. Every text holds the task's name in capitals. */
export function loopingSource(splits: Record<string, string | null>): Source {
  const rows = Object.entries(splits).map(([task, split]) => ({
    ...blankRow(task, "baseline", "m"),
    split,
    passed: false,
  }));
  const details = async (index: number) => {
    const mark = rows[index].task.toUpperCase();
    const call = { id: "1", name: "terminal", arguments: JSON.stringify({ command: `make ${mark}` }) };
    const message = { role: "assistant", content: textParts(`Trying ${mark}`), toolCalls: [call] };
    const step = [
      { kind: "model_call", completion: { kind: "reply", message, usage: null, costUsd: null, durationMs: 1 } },
      { kind: "tool_call", call, result: { text: `Nothing to do for ${mark}` }, durationMs: 1 },
    ];
    const events = [
      { kind: "message", message: { role: "user", content: textParts(`Mend ${mark}`) } },
      ...Array(6).fill(step).flat(),
      { kind: "finish", stopReason: "done", claimed: false },
    ];
    return { events: events.map((event) => ({ ...event, role: "agent" })) };
  };
  return {
    rows,
    results: { rows, details, warnings: [] },
    context: { source: "test", notices: [], facts: [] },
  } as Source;
}

/** Twenty tasks, of which the control passes five and the treatment `passes`, at 1.5 times the tokens. */
export function comparisonOf(control: string, treatment: string, passes: number, split: string | null = null) {
  const rows = Array.from({ length: 20 }, (_, at) => [
    { ...blankRow(`task-${at}`, control, "m"), split, passed: at < 5, tokens: 100 + at },
    { ...blankRow(`task-${at}`, treatment, "m"), split, passed: at < passes, tokens: 1.5 * (100 + at) },
  ]);
  return compareArms(rows.flat(), { control, treatment });
}
