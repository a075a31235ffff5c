import type { Answer, Preview } from "../../index.js";
import { nearPath } from "../../lib/paths.js";
import { dollars, listed, plural } from "../../lib/text/wording.js";
import { EXIT } from "./main.js";
import type { Terminal } from "./terminal.js";

/** `answer` and `preview` return the exit code. */
export interface Show {
  /** The answer in a sentence, a small table, the caveats and the report's path. `fields` join the JSON document. */
  answer(answer: Answer<unknown>, fields: object): number;
  preview(preview: Preview): number;
  path(label: string, path: string): void;
}

function showPath(terminal: Terminal, label: string, path: string): void {
  terminal.say(`${label}: ${nearPath(path)}`);
}

function showAnswer(terminal: Terminal, answer: Answer<unknown>, fields: object): number {
  const { report, reportPath, run, incomplete, spend, skipped } = answer;
  terminal.headline(report.answer);
  terminal.say();
  if (report.summary.rows.length > 0) terminal.table(report.summary.headers, report.summary.rows);
  if (report.notes.length > 0) terminal.say(`\n${report.notes.map((note) => `- ${note}`).join("\n")}`);
  if (report.verdict) terminal.headline(`Verdict: ${report.verdict}`);
  showPath(terminal, "\nReport", reportPath);
  terminal.document({
    run,
    report: reportPath,
    answer: report.answer,
    ...fields,
    notes: report.notes,
    incomplete,
    spend,
    skipped,
  });
  return incomplete ? EXIT.unfinished : EXIT.done;
}

function costLine({ costUsd, costAssumption }: Preview): string {
  if (!costUsd) return `Cost: unknown. ${costAssumption}`;
  if (costUsd.high === 0) return "Cost: nothing.";
  return `Cost: about ${dollars(costUsd.low)} to ${dollars(costUsd.high)}. ${costAssumption}`;
}

function forecastLines({ forecast, moreRepeatsCostUsd: cost }: Preview): string[] {
  if (!forecast) return [];
  const price = cost?.high ? ` That plan costs about ${dollars(cost.low)} to ${dollars(cost.high)}.` : "";
  return [
    forecast.message,
    ...(forecast.moreRepeats ? [forecast.moreRepeats.message + price] : []),
    forecast.assumption,
  ];
}

function showPreview(terminal: Terminal, preview: Preview): number {
  const { arms, tasks, repeats, trials, stored, notices } = preview;
  const size = `${plural(arms.length, "arm")} × ${plural(tasks.length, "task")} × ${plural(repeats, "repeat")}`;
  const planned = preview.autoRepeats
    ? `up to about ${plural(trials, "trial")}: ${size} on average, fewer if the answer is clear sooner`
    : `${plural(trials, "trial")}: ${size}`;
  terminal.headline(`The plan has ${planned}.${stored > 0 ? ` Stored already: ${stored}.` : ""}`);
  terminal.say();
  terminal.table(
    ["Harness", "Model", "Hash"],
    arms.map(({ harness, model, hash }) => [harness, model, hash]),
  );
  terminal.say(`\nTasks: ${listed(tasks, 50)}.`);
  terminal.say(`\n${costLine(preview)}`);
  for (const line of [...forecastLines(preview), ...notices]) terminal.say(`\n${line}`);
  terminal.say("\nNothing was run.");
  terminal.document({ dryRun: true, ...preview });
  return EXIT.done;
}

export function showOn(terminal: Terminal): Show {
  return {
    answer: (answer, fields) => showAnswer(terminal, answer, fields),
    preview: (preview) => showPreview(terminal, preview),
    path: (label, path) => showPath(terminal, label, path),
  };
}
