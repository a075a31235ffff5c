import { join } from "node:path";
import { parse } from "smol-toml";
import { bundledTasksFolder, foldersAt } from "../../benchmark/load/load-tasks.js";
import { readText } from "../../lib/input/input-files.js";
import type { RunOptions } from "../options.js";
import type { CompareOptions } from "./compare.js";

/** The other bundled tasks are mostly beyond `builtin` in any harness, so they would add time and show nothing. */
function easyTasks(): string[] {
  return foldersAt(bundledTasksFolder()).filter(
    (folder) => Object(parse(readText(join(folder, "task.toml"))).metadata).difficulty === "easy",
  );
}

/**
 * The options for `compare` with which `npm start` asks whether cutting tool output short does harm. Of the given
 * options it takes none that could name a paid model or other tasks, as a config file might.
 */
export function demoOptions(options: RunOptions = {}): CompareOptions {
  const { store, name, seed, sandbox, concurrency, png, command, signal, onEvent } = options;
  return {
    control: "baseline",
    treatment: "short-output",
    model: "builtin",
    tasks: easyTasks(),
    store,
    name,
    seed,
    sandbox,
    concurrency,
    png,
    command,
    signal,
    onEvent,
  };
}
