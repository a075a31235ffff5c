import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { studyBenchmark } from "../../../experiments/questions/benchmark.js";
import { queryStore } from "../../../index.js";
import { quote } from "../../../lib/text/shell-quote.js";
import { type Files, tempFolder, writeFiles, writeTasks } from "../../support/files.js";
import { startProtocolEndpoint, type TurnScript } from "../../support/protocols.js";

export const TINY_CLI = `node -e ${quote(readFileSync(new URL("tiny-cli.cjs", import.meta.url), "utf8"))} -- "$@"`;
export const SOLVE = "echo 42 > answer.txt";

export const bash = (command: string) => ({ call: { name: "bash", arguments: { command } } });

/** Runs one command, and stops. */
export function once(command: string): TurnScript {
  return ({ toolResults }) => (toolResults.length === 0 ? bash(command) : { text: "Done." });
}

export interface Setting {
  /** Added to the harness.json of the harness "tiny". */
  harness?: object;
  /** Beside that file. */
  files?: Files;
  task?: Files;
  tasks?: number;
}

/** Tasks, an endpoint, a store, and a harness that runs the tiny CLI. */
export async function openLab(script: TurnScript, { harness, files, task, tasks = 1 }: Setting = {}) {
  const folder = tempFolder();
  const endpoint = await startProtocolEndpoint(script);
  onTestFinished(() => endpoint.close());
  const store = join(folder, "store");
  const tiny = writeFiles(join(folder, "tiny"), {
    "harness.json": { agent: { command: TINY_CLI }, ...harness },
    ...files,
  });
  const warnings: string[] = [];
  const options = {
    store,
    name: "run",
    model: "scripted",
    baseUrl: endpoint.url,
    sandbox: "host" as const,
    retries: 0,
    tasks: writeTasks(join(folder, "tasks"), tasks, task),
    onEvent: (event) => event.kind === "warning" && warnings.push(event.message),
  };
  return {
    folder,
    endpoint,
    tiny,
    options,
    warnings,
    run: (more: object = {}) => studyBenchmark({ ...options, harness: [tiny], ...more }),
    query: (sql: string) => queryStore(store, sql),
  };
}
