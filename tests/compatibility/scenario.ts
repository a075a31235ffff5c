import { join } from "node:path";
import type * as Library from "../../index.js";
import { type Script, wireText } from "../support/endpoint.js";

export type Lab = typeof Library;

const shell = (command: string) => ({ calls: [{ name: "terminal", arguments: { command } }] });

/** It looks, claims success, and does the work only when it is shown the failing tests. */
export const hasty: Script = ({ messages }) => {
  if (messages.at(-1)?.role === "tool") return { text: "Done ✓", cost: 0.002 };
  const wasTold = wireText(messages.at(-1)).includes("the tests fail");
  return { ...shell(wasTold ? "echo 42 > answer.txt" : "cat answer.txt"), cost: 0.001 };
};

/** It makes one more file for each item of a backlog. */
export const builder: Script = ({ messages }) => {
  const last = messages.at(-1);
  const isAskedForEvidence = messages.some((message) => wireText(message).includes("Name one to three bash commands"));
  if (isAskedForEvidence) return { text: JSON.stringify({ commands: ["ls made-*"] }) };
  return last?.role === "tool" ? { text: "Done." } : shell("echo done > made-$(ls | grep -c made-)");
};

export const storeIn = (folder: string): string => join(folder, "store");

/** The options of every run in a fixture. Resuming one takes the same. */
export function runOptions(folder: string, baseUrl: string) {
  const places = { store: storeIn(folder), tasks: join(folder, "tasks") };
  return { ...places, baseUrl, model: "scripted", sandbox: "host" as const, concurrency: 1, retries: 1 };
}

export const PAIR = { control: "baseline", treatment: "check-before-finish" };
export const UNFINISHED = { ...PAIR, name: "unfinished", taskName: "task-*" };
export const CAMPAIGN = { name: "campaign", rounds: 1, count: 1, taskName: ["task-1", "task-2", "unseen-*"] };

/** Every row of every table and view, by name. */
export async function readTables(lab: Lab, store: string) {
  const names = await lab.queryStore(store, "SELECT table_name FROM information_schema.tables ORDER BY 1");
  const tables: Record<string, Record<string, unknown>[]> = {};
  for (const { table_name } of names)
    tables[String(table_name)] = await lab.queryStore(store, `FROM ${table_name} ORDER BY ALL`);
  return tables;
}

/** The figures and verdicts of a finding. Its sentences may be reworded, and its last digits differ by processor. */
function figuresOf(finding: unknown): unknown {
  const keep = (_key: string, value: unknown) => {
    if (typeof value === "number") return Number(value.toPrecision(9));
    return typeof value === "string" && value.includes(" ") ? "(words)" : value;
  };
  return JSON.parse(JSON.stringify(finding, keep));
}

export async function readAnswers(lab: Lab, store: string) {
  const answers = {
    benchmark: await lab.runBenchmark({ store, from: "forked" }),
    compare: await lab.compare({ store, from: "forked", ...PAIR }),
    gate: await lab.gate({ store, from: "forked", ...PAIR, scope: "similar-tasks" }),
    ablate: await lab.ablate({ store, from: "ablation" }),
    diagnose: await lab.diagnose({ store, from: "forked" }),
    sweep: await lab.sweep({ store, from: "imported", control: "old", treatment: "new", sourceModel: "small" }),
  };
  return {
    findings: Object.fromEntries(Object.entries(answers).map(([name, { finding }]) => [name, figuresOf(finding)])),
    reports: Object.values(answers).map(({ reportPath }) => reportPath),
  };
}

export function readCandidates(lab: Lab, store: string) {
  return lab
    .listCandidates(store)
    .map(({ id, status, manifest, acceptance }) => ({ id, status, manifest, acceptance }));
}

export function readWork(lab: Lab, project: string) {
  const { directory: _, records: __, ...status } = lab.workStatus(project);
  return status;
}
