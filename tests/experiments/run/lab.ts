import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { studyBenchmark } from "../../../experiments/questions/benchmark.js";
import { queryStore } from "../../../index.js";
import { journalPath } from "../../../store/paths.js";
import { type ChatRequest, type EndpointOptions, type Script, startEndpoint } from "../../support/endpoint.js";
import { tempFolder, writeTasks } from "../../support/files.js";

export const stepOf = (request: ChatRequest) => request.messages.filter(({ role }) => role === "assistant").length + 1;
export const shell = (command: string) => ({ calls: [{ name: "terminal", arguments: { command } }] });

/** Two calls a trial: it writes the right answer, and stops. */
export const solver: Script = (request) => (stepOf(request) === 1 ? shell("echo 42 > answer.txt") : { text: "Done." });

/** Tasks, an endpoint and an empty store, for the run named "trial-run". */
export async function openLab(script: Script, taskCount = 2, endpointOptions: EndpointOptions = {}) {
  const folder = tempFolder();
  const endpoint = await startEndpoint(script, endpointOptions);
  onTestFinished(() => endpoint.close());
  const tasks = writeTasks(join(folder, "tasks"), taskCount);
  const store = join(folder, ".harness-lab");
  const name = "trial-run";
  const options = { tasks, store, name, model: "scripted", baseUrl: endpoint.url, sandbox: "host" as const };
  return {
    folder,
    endpoint,
    options,
    flags: ["--tasks", tasks, "--name", name, "--model", "scripted", "--base-url", endpoint.url, "--sandbox", "host"],
    journal: journalPath(store, name),
    journalText: () => readFileSync(journalPath(store, name), "utf8"),
    run: (more: object = {}) => studyBenchmark({ ...options, ...more }),
    query: (sql: string) => queryStore(store, sql),
  };
}

/** A promise, and the function that resolves it. */
export function latch() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
