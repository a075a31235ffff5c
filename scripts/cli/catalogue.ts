import { resolve } from "node:path";
import { MODEL_NAMES } from "../../harness/models/model-names.js";
import { packagePath } from "../../lib/package-files.js";
import { quoteIfNeeded } from "../../lib/text/shell-quote.js";

/** Every command, for `--help`. It imports next to nothing, so that help is instant. */
export const COMMANDS = {
  demo: {
    job: "See a first verdict in under a minute, offline and free",
    examples: ["", "--seed 7 --sandbox docker"],
  },
  init: {
    job: "Set up your repository: tasks from its history, and a first experiment with its price",
    examples: ["", './my-repo --test-command "npm test" --setup "npm ci" --yes', "--new-task my-task"],
  },
  "run-benchmark": {
    job: "Run harnesses over tasks, store the trials and write a report",
    examples: [
      "",
      `--harness baseline --harness ./mine --model ${MODEL_NAMES.cheap} --repeats 3 --budget-tokens 5000000`,
    ],
  },
  compare: {
    job: "Did the change help? The paired effect on pass rate, tokens, cost, latency and tool calls",
    examples: [
      "--control baseline --treatment check-before-finish",
      "--from results.csv --control old --treatment new",
    ],
  },
  ablate: {
    job: "Which part helped? Each differing component's share of the effect",
    examples: ["--control baseline --treatment careful", "--from results.csv --components planner,checklist"],
  },
  gate: {
    job: "May the change be merged? Accept, warn or reject (exit code 3)",
    examples: [
      "--control baseline --treatment ./mine --repeats 3 --policy gate.json",
      `--agent codex --base main --tasks agent-tasks --model ${MODEL_NAMES.cheap}`,
    ],
  },
  sweep: {
    job: "Does the change hold on other models?",
    examples: [
      `--control baseline --treatment ./mine --source-model ${MODEL_NAMES.cheap} --model ${MODEL_NAMES.local}`,
    ],
  },
  diagnose: {
    job: "What goes wrong? Patterns of failure and waste in trajectories, with evidence",
    examples: ["--from my-run", "--from ./mini-swe-agent-trajectories"],
  },
  show: {
    job: "Why did this trial fail? A run's trials, or one task's failed tests, diffs and steps",
    examples: ["my-run", "my-run my-task --side-by-side", "my-run my-task --arm mine --rerun"],
  },
  judge: {
    job: "Have a model score stored trials by your rubric, for what tests cannot see",
    examples: [`--from my-run --rubric rubric.md --model ${MODEL_NAMES.cheap} --budget-usd 2`],
  },
  propose: {
    job: "Write candidates: changes to a harness, each with its evidence and a prediction",
    examples: [
      "--from my-run --harness baseline",
      `--from my-run --harness ./mine --proposer-model ${MODEL_NAMES.strong}`,
    ],
  },
  evolve: {
    job: "Propose and test changes in rounds, and keep only what holds on unseen tasks",
    examples: [
      "--harness baseline --rounds 2",
      `--harness ./mine --rounds 3 --model ${MODEL_NAMES.cheap} --budget-tokens 50000000`,
    ],
  },
  regrade: {
    job: "Grade a run's stored work again with changed tasks, into a new run, with no model call",
    examples: ["--from my-run --tasks ./my-tasks --name my-run-fixed"],
  },
  shell: {
    job: "Open a shell in a task's sandbox, fresh or as a trial left it, with the tests at hand",
    examples: [
      "./my-tasks/my-task",
      "my-task --from my-run --trial ID",
      `my-task --from my-run --arm mine --exec 'ls -l'`,
    ],
  },
  "check-tasks": {
    job: "Check that each task's solution passes and that doing nothing fails",
    examples: ["--tasks ./my-tasks"],
  },
  "make-tasks": {
    job: "Turn a repository's history into tasks",
    examples: ["--git .", '--git . --test-command "npm test" --out ./tasks'],
  },
  candidates: {
    job: "Scaffold a harness of your own; list, show, accept and revert changes to it",
    examples: ["new mine", "new ./harnesses/mine --extends careful", "list", "accept CANDIDATE"],
  },
  import: {
    job: "Store another tool's results as a run",
    examples: ["./jobs/my-harbor-job", "results.csv --column task=problem --column passed=ok"],
  },
  export: { job: "Write a run for other tools", examples: ["--from my-run --format parquet --out trials.parquet"] },
  query: {
    job: "Run SQL on the store, whose views are trials and events",
    examples: ['"SELECT harness, avg(passed::INT) AS rate FROM trials GROUP BY harness"'],
  },
  report: { job: "Write the report of a stored run or a results file", examples: ["--from my-run"] },
  runs: {
    job: "List the stored runs with their answers, delete one, or clean up leftover images and caches",
    examples: ["list", "delete my-run", "clean --dry-run"],
  },
  dashboard: {
    job: "Browse the store in a browser, from results down to trajectories, or write it as one HTML file",
    examples: ["", "--out results.html --from my-run"],
  },
  work: {
    job: "Use a harness on a real folder, with a commit for each accepted step",
    examples: [
      `./my-tool --harness reviewed --prompt-file brief.md --model ${MODEL_NAMES.local}`,
      "./my-tool",
      "init ./my-app",
      `./my-app --harness backlog --max-runs 5 --model ${MODEL_NAMES.cheap} --network`,
      "status ./my-app",
    ],
  },
  worker: {
    job: "Run the trials that commands with --queue send",
    examples: ["--queue redis://:PASSWORD@127.0.0.1:6379 --concurrency 8"],
  },
  doctor: {
    job: "Show what is installed and reachable, and how to fix what is not",
    examples: [`--model ${MODEL_NAMES.local}`],
  },
} as const;

export type CommandName = keyof typeof COMMANDS;

/**
 * How the user calls a command from a folder. Once installed the scripts are compiled. In a clone they are TypeScript,
 * and outside its top folder `npx` would not find the clone's tsx.
 */
export function invocation(name: CommandName, from = "."): string {
  if (!import.meta.url.endsWith(".ts")) return `harness-lab ${name}`;
  if (resolve(from) === resolve(packagePath())) return `npx tsx scripts/${name}.ts`;
  const clone = quoteIfNeeded(resolve(packagePath()));
  return `${clone}/node_modules/.bin/tsx ${clone}/scripts/${name}.ts`;
}
