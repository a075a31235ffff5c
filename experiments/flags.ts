import { InvalidArgumentError, Option } from "commander";
import { SCOPES } from "../analysis/stats/scope.js";
import { MODEL_NAMES } from "../harness/models/model-names.js";
import { SANDBOX_KINDS } from "../harness/sandboxes/registry.js";

export function numberWhere(holds: (value: number) => boolean, expected: string): (text: string) => number {
  return (text) => {
    const value = text.trim() === "" ? Number.NaN : Number(text);
    if (Number.isFinite(value) && holds(value)) return value;
    throw new InvalidArgumentError(`Expected ${expected}.`);
  };
}

export function wholeFrom(least: number): (text: string) => number {
  return numberWhere((value) => Number.isSafeInteger(value) && value >= least, `a whole number, ${least} or more`);
}

function repeatsOrAuto(text: string): number | "auto" {
  if (text.trim().toLowerCase() === "auto") return "auto";
  return numberWhere((value) => Number.isSafeInteger(value) && value >= 1, "a whole number, 1 or more, or auto")(text);
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function columnMapping(value: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, ours, theirs] = /^([^=]+)=(.+)$/s.exec(value) ?? [];
  if (!ours || !theirs) throw new InvalidArgumentError("Expected OURS=THEIRS, such as task=problem_id.");
  return { ...earlier, [ours.trim()]: theirs };
}

interface Flag {
  /** What `--help` calls the flag's value. A switch has none. */
  value?: string;
  help: string;
  parse?(text: string, earlier: unknown): unknown;
  choices?: readonly string[];
}

/** The flags that the commands, `work` and the notebooks share. */
const FLAGS = {
  "--store": { value: "dir", help: "where runs and reports are kept (default: .harness-lab)" },
  "--png": { help: "also write each chart of the report as a PNG" },
  "--metric": {
    value: "name",
    help: "what verdicts are about: passed, reward, tokens, cost_usd, seconds, tool_calls or a further column from 0 to 1 (default: passed, or with --from the run's own)",
  },
  "--from": {
    value: "source",
    help: "read a results file or a stored run, and run no trial; --model then selects rows",
  },
  "--control-from": {
    value: "run",
    help: "reuse this stored run's trials of the control, and run only the treatment; the answer is provisional",
  },
  "--column": {
    value: "ours=theirs",
    help: "the header that holds one of our columns; repeatable",
    parse: columnMapping,
  },
  "--encoding": { value: "name", help: "the encoding of a table that is not UTF-8, such as windows-1252" },
  "--tasks": {
    value: "path",
    help: "a task, a folder of them, a SWE-bench file or a git URL[#REF[:FOLDER]]; repeatable (default: the bundled set)",
    parse: repeated,
  },
  "--task-name": {
    value: "glob",
    help: "only tasks with such a name, or with a leading ! none; repeatable",
    parse: repeated,
  },
  "--category": { value: "name", help: "only tasks of this category; repeatable", parse: repeated },
  "--sandbox": { value: "kind", help: "where trials run; by default, the first that works", choices: SANDBOX_KINDS },
  "--image": { value: "name", help: "the Docker image for tasks that bring none" },
  "--remove-images": { help: "remove each image that was pulled or built, once its task is done" },
  "--concurrency": {
    value: "n",
    help: "sandboxes at once (default: 4, or for builtin one for each core, up to 8)",
    parse: wholeFrom(1),
  },
  "--model": {
    value: "name",
    help: `PROFILE/MODEL, such as ${MODEL_NAMES.cheap}; repeatable (default: builtin)`,
    parse: repeated,
  },
  "--base-url": { value: "url", help: "send the model's name, as typed, to this OpenAI-compatible endpoint" },
  "--api-key-env": { value: "var", help: "the variable that holds the endpoint's key" },
  "--name": { value: "run", help: "the same name resumes or extends a run (default: a fresh one)" },
  "--repeats": {
    value: "n",
    help: "trials of each task in each arm (default: 1); for compare and gate, auto spends them where they tell most",
    parse: repeatsOrAuto,
  },
  "--scope": {
    value: "scope",
    help: "which effect the verdict is about (default: similar-tasks, or with --from the run's own)",
    choices: SCOPES,
  },
  "--seed": {
    value: "n",
    help: "for the order of trials, and for builtin; no model is sent it (default: 0)",
    parse: numberWhere(Number.isSafeInteger, "a whole number"),
  },
  "--retries": { value: "n", help: "for each model call and each ungraded trial (default: 2)", parse: wholeFrom(0) },
  "--budget-usd": {
    value: "x",
    help: "stop once the run has spent this",
    parse: numberWhere((value) => value > 0, "dollars above 0, such as 2.50"),
  },
  "--budget-tokens": { value: "n", help: "stop once the run has bought this many", parse: wholeFrom(1) },
  "--queue": { value: "url", help: "send the trials to workers, through this Redis" },
} satisfies Record<string, Flag>;

/** One of the shared flags, with a command's own `wording` in `--help` if it has any. */
export function flag(name: keyof typeof FLAGS, wording?: string): Option {
  const { value, help, parse, choices }: Flag = FLAGS[name];
  const option = new Option(value ? `${name} <${value}>` : name, wording ?? help);
  if (choices) return option.choices(choices);
  return parse ? option.argParser(parse) : option;
}
