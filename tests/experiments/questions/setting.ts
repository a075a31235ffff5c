import { join } from "node:path";
import { onTestFinished } from "vitest";
import { queryStore } from "../../../index.js";
import { type Scripted, startEndpoint, wireText } from "../../support/endpoint.js";
import { type Files, tempFolder, writeFiles, writeTasks } from "../../support/files.js";

export interface Attempt {
  task: number;
  model: string;
  /** The system prompt, by which a script tells harnesses apart. */
  prompt: string;
  tools: string[];
}

/** Whether the model solves the task, or a reply of its own. */
export type Ability = (attempt: Attempt) => boolean | Scripted;

/** A refusal of this one request, which leaves the trial ungraded. */
export const REFUSED: Scripted = { status: 400, body: { error: { message: "refused by the script" } } };
export const TOKENS_PER_CALL = 100;

/** A harness whose prompt is this text. */
export function prompted(name: string, prompt: string, more: object = {}): Files {
  return {
    [`${name}/harness.json`]: { extends: "baseline", prompt: "prompt.md", ...more },
    [`${name}/prompt.md`]: prompt,
  };
}

/** Tasks, a scripted model, and the harnesses `old` and `new`, whose prompts are OLD and NEW. */
export async function liveSetting(tasks: number, ability: Ability, files: Files = {}) {
  const folder = writeFiles(tempFolder(), { ...prompted("old", "OLD"), ...prompted("new", "NEW"), ...files });
  const usage = { prompt_tokens: TOKENS_PER_CALL - 10, completion_tokens: 10 };
  const endpoint = await startEndpoint(({ messages, model, tools = [] }) => {
    if (messages.some(({ role }) => role === "tool")) return { text: "Done.", usage };
    const solves = ability({
      task: Number(/task-(\d+)/.exec(messages.map(wireText).join())?.[1]),
      model,
      prompt: wireText(messages.find(({ role }) => role === "system")),
      tools: tools.map((tool) => tool.function.name),
    });
    if (typeof solves !== "boolean") return solves;
    const write = { name: "write_file", arguments: { path: "answer.txt", content: "42\n" } };
    return solves ? { calls: [write], usage } : { text: "I give up.", usage };
  });
  onTestFinished(() => endpoint.close());
  const store = join(folder, ".harness-lab");
  const names = { control: join(folder, "old"), treatment: join(folder, "new") };
  const running = { tasks: writeTasks(join(folder, "tasks"), tasks), model: "scripted", baseUrl: endpoint.url };
  const options = { ...names, ...running, store, sandbox: "host" as const, retries: 0, name: "run" };
  const flags = `--control ./old --treatment ./new --tasks tasks --sandbox host --retries 0 --model scripted --base-url ${endpoint.url}`;
  return { folder, store, endpoint, options, flags: flags.split(" ") };
}

/** A CSV file with a row for each task and harness, and a store beside it. */
export function tableSetting(tasks: number, arms: Record<string, (task: number) => number | string>) {
  const rows = Array.from({ length: tasks }, (_, task) =>
    Object.entries(arms).map(([harness, outcome]) => `task-${task},${harness},${outcome(task)}\n`),
  );
  const folder = writeFiles(tempFolder(), { "results.csv": `task,harness,passed\n${rows.flat().join("")}` });
  return { folder, from: join(folder, "results.csv"), store: join(folder, ".harness-lab") };
}

export async function storedTrials(store: string): Promise<number> {
  const rows = await queryStore(store, "SELECT count(*) AS trials FROM trials");
  return Number(rows[0]?.trials);
}
