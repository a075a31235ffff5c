import { flag, wholeFrom } from "../experiments/flags.js";
import { MODEL_NAMES } from "../harness/models/model-names.js";
import type { Judged, JudgeOptions } from "../index.js";
import { quoteIfNeeded } from "../lib/text/shell-quote.js";
import { dollars, percent, plural, UNKNOWN, whole } from "../lib/text/wording.js";
import { invocation } from "./cli/catalogue.js";
import { command, oneSource } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

const PROGRESS_INTERVAL_MS = 5000;

const program = command("judge")
  .option("--from <run>", "the stored run whose trials to score", oneSource)
  .option("--rubric <file>", "Markdown, in which each heading is a criterion and becomes the metric judge.HEADING")
  .option("--sample <n>", "trials to score twice, for the judge's agreement with itself (default: 20)", wholeFrom(0))
  .optionsGroup("Judge:")
  .addOption(flag("--model", `PROFILE/MODEL, such as ${MODEL_NAMES.cheap}`))
  .addOption(flag("--base-url"))
  .addOption(flag("--api-key-env"))
  .option("--same-model", "resume although the model's address has changed: it is the same model")
  .addOption(flag("--concurrency", "calls at once (default: 4)"))
  .addOption(flag("--retries", "for each call (default: 2)"))
  .addOption(flag("--budget-usd", "stop once this rubric and model have spent this on the run"))
  .addOption(flag("--budget-tokens", "stop once they have bought this many"));

function notesOf({ agreement, failed, unrecorded, clipped, spend, incomplete }: Judged): string[] {
  const agreements = Object.entries(agreement).map(([metric, found]) =>
    found
      ? `${metric}: asked again about ${plural(found.trials, "trial")}, the judge gave the same score to ${percent(found.same, 0)} (by chance: ${percent(found.sameByChance, 0)}). The mean difference was ${found.meanDifference.toFixed(2)}.`
      : `${metric}: no trial was scored twice, so the judge's agreement with itself is unknown.`,
  );
  const tokens = spend.unknownTokens ? "" : `, ${plural(spend.tokens, "token")}`;
  return [
    ...agreements,
    failed[0] &&
      `No score for ${plural(failed.length, "trial")} whose call failed. The same command tries again. ${failed[0].error}`,
    unrecorded > 0 && `No score for ${plural(unrecorded, "trial")} with neither a trajectory nor a diff.`,
    clipped > 0 && `The judge saw only a part of ${plural(clipped, "long trial")}.`,
    `Bought so far: ${plural(spend.calls, "call")}${tokens}, ${spend.unknownCost ? "cost unknown" : dollars(spend.costUsd)}.`,
    incomplete && `Unfinished: ${incomplete} Once that is changed, the same command goes on from here.`,
  ].filter((note) => typeof note === "string");
}

await main<JudgeOptions>(program, async ({ lab, options, terminal }) => {
  let shownAt = Date.now();
  const judged = await lab.judge({
    ...options,
    onJudged({ done, total, second }) {
      if (Date.now() - shownAt < PROGRESS_INTERVAL_MS) return;
      shownAt = Date.now();
      process.stderr.write(
        `${second ? "Asked again about" : "Asked about"} ${whole(done)} of ${plural(total, "trial")}.\n`,
      );
    },
  });
  const { run, model, metrics, arms } = judged;
  terminal.headline(
    `${model} scored ${whole(judged.judged)} of ${plural(judged.trials, "graded trial")} in ${run}. The scores are model-labelled, from 0 (worst) to 1 (best).`,
  );
  terminal.say();
  terminal.table(
    ["Harness", "Model", "Judged", ...metrics],
    arms.map((arm) => [
      arm.harness,
      arm.model,
      whole(arm.judged),
      ...metrics.map((metric) => arm.means[metric]?.toFixed(2) ?? UNKNOWN),
    ]),
  );
  const notes = notesOf(judged);
  terminal.say(`\n${notes.map((note) => `- ${note}`).join("\n")}`);
  if (judged.judged > 0 && arms.length > 1) {
    const store = program.opts().store ? ` --store ${quoteIfNeeded(options.store)}` : "";
    terminal.say(
      `\nTo compare the arms: ${invocation("compare")} --from ${quoteIfNeeded(run)} --metric ${metrics[0]}${store}`,
    );
  }
  terminal.document({ ...judged, labelledBy: "model", notes });
  return judged.incomplete ? EXIT.unfinished : EXIT.done;
});
