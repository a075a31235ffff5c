import { repeated } from "../experiments/flags.js";
import { SANDBOXES } from "../harness/sandboxes/registry.js";
import type { WorkerOptions } from "../index.js";
import { command, sandboxFlags } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

function gradeText(passed: boolean | null): string {
  if (passed === null) return "ungraded";
  return passed ? "passed" : "failed";
}

const program = sandboxFlags(command("worker").option("--queue <url>", "the Redis to take trials from"))
  .option("--allow-env <var>", "let tasks read this variable of yours; repeatable", repeated)
  .option(
    "--allow-key <var=url>",
    "let the key in this variable be sent to this address, or below it; repeatable",
    repeated,
  );

await main<WorkerOptions>(program, async ({ lab, options, terminal }) => {
  if (options.sandbox && SANDBOXES[options.sandbox]?.isolates === false && program.opts().sandbox !== options.sandbox)
    throw new lab.InputError(
      `A worker runs what others send it, so it takes --sandbox ${options.sandbox} only as a flag.`,
    );
  const summary = await lab.runWorker({
    ...options,
    onReady: ({ worker, version, concurrency, queue }) =>
      terminal.say(
        `Worker ${worker}, version ${version}, is ready at ${queue} for ${lab.plural(concurrency, "group")} at once.`,
      ),
    onTrial: ({ run, task, harness, model, passed }) =>
      terminal.say(`${run}: ${harness} with ${model} on ${task}: ${gradeText(passed)}`),
  });
  terminal.say(`Left the queue after ${lab.plural(summary.trials, "trial")}.`);
  terminal.document(summary);
  return EXIT.done;
});
