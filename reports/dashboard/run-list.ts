/** The first page: every run with its answer, or the commands that make a first one. */

import { resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import { rerunName } from "../../experiments/results/source.js";
import { MODEL_NAMES } from "../../harness/models/model-names.js";
import { messageOf } from "../../lib/errors.js";
import { quoteIfNeeded } from "../../lib/text/shell-quote.js";
import type { RunOverview } from "../../store/run.js";
import type { StoreView } from "../../store/store-view.js";
import { answerRun, type RunAnswer } from "../run-answers.js";
import type { AnswersPage, RunSummary, RunsPage } from "./pages.js";

export interface CommandHints {
  /** How the user calls a command, for the hints of an empty store. */
  invocation?: (command: "compare" | "run-benchmark" | "import") => string;
  /** The store that those commands must name. */
  store?: string;
}

export function summaryOf(overview: RunOverview, running: boolean): RunSummary {
  return { ...overview, running, harnesses: overview.harnesses.length };
}

function startCommands({ invocation = (name) => `harness-lab ${name}`, store }: CommandHints): RunsPage["start"] {
  const here = store === undefined ? "" : ` --store ${quoteIfNeeded(resolve(store))}`;
  return [
    {
      command: `${invocation("compare")} --control baseline --treatment check-before-finish${here}`,
      does: "Compare two shipped harnesses, offline and free",
    },
    {
      command: `${invocation("run-benchmark")} --harness baseline --model ${MODEL_NAMES.local}${here}`,
      does: "Run a harness on a model of yours",
    },
    { command: `${invocation("import")} results.csv${here}`, does: "Bring in a table, a Harbor job or an Inspect log" },
  ];
}

export async function runsPage(view: StoreView, hints: CommandHints): Promise<RunsPage> {
  const { runs, notices } = await view.runs();
  return {
    runs: runs.map(({ stamp: _, ...run }) => summaryOf(run, run.running)),
    candidates: view.candidates().candidates.length,
    start: runs.length === 0 ? startCommands(hints) : [],
    notices,
  };
}

/** Makes the page of answers. A run is analysed again only once it, or its gate's rerun, has changed. */
export function answersPages(view: StoreView): () => Promise<AnswersPage> {
  const known = new Map<string, { stamp: string; answer: RunAnswer }>();
  return async () => {
    const stamps = new Map((await view.runs()).runs.map(({ name, stamp }) => [name, stamp]));
    const answers: AnswersPage["answers"] = [];
    for (const [run, own] of stamps) {
      const stamp = `${own} ${stamps.get(rerunName(run))}`;
      const held = known.get(run);
      try {
        const answer = held?.stamp === stamp ? held.answer : await answerRun(view, run);
        known.set(run, { stamp, answer });
        answers.push({ run, ...answer });
      } catch (error) {
        answers.push({ run, question: "benchmark", control: null, arms: [], verdict: null, answer: messageOf(error) });
      }
      // An analysis holds the thread, so other requests get a turn between two.
      if (held?.stamp !== stamp) await setImmediate();
    }
    return { answers };
  };
}
