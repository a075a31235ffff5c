// A whole new question: which task took longest? It says which trials to run and what to find in their rows. Budgets,
// forking, workers, resuming, --dry-run and --from come with `study`.
//
// To use it in a clone, copy it to scripts/slowest.ts and add "slowest" to COMMANDS in scripts/cli/catalogue.ts. A larger
// question keeps its statistics in analysis/, its design in experiments/questions/ and its report in reports/.
import { loadHarnesses } from "../experiments/harnesses.js";
import { previewOf, study, type Trials } from "../experiments/questions/study.js";
import type { Evidence } from "../experiments/results/run-notes.js";
import { planRun } from "../experiments/run/plan.js";
import { publish } from "../reports/publish.js";
import { finishReport } from "../reports/report.js";
import type { CommandName } from "../scripts/cli/catalogue.js";
import { command, questionFlags } from "../scripts/cli/flags.js";
import { main } from "../scripts/cli/main.js";

const slowest = ({ rows }: Evidence) => rows.toSorted((a, b) => (b.seconds ?? 0) - (a.seconds ?? 0))[0] ?? null;

await main(questionFlags(command("slowest" as CommandName)), async ({ options, show }) => {
  const design = async () => ({
    plan: await planRun(await loadHarnesses(["baseline"], options.store), options),
    analyse: async (trials: Trials) => slowest(await trials.evidence()),
  });
  if (options.dryRun) return show.preview(previewOf(await design()));
  const answer = await publish("slowest", await study(options, slowest, design), options, ({ task }, context) => {
    const details = { summary: { headers: [], rows: [] }, notes: [], blocks: [], method: [] };
    return finishReport({ title: "The slowest task", answer: `${task} took longest.`, ...details }, context);
  });
  return show.answer(answer, { task: answer.finding?.task });
});
