import { PATTERNS } from "../../analysis/patterns/catalogue.js";
import type { Association, Diagnosis, Pattern } from "../../analysis/patterns/diagnosis.js";
import { PATTERN_NAMES } from "../../analysis/patterns/diagnosis.js";
import { goesWithFailure } from "../../analysis/patterns/summary.js";
import type { TrialRow } from "../../analysis/rows.js";
import { listed, percent, plural, pValue, quantity, signed, UNKNOWN, whole } from "../../lib/text/wording.js";
import {
  type Block,
  finishReport,
  paragraph,
  type Report,
  type ReportContext,
  section,
  table,
  withoutEmptyColumns,
} from "../report.js";
import { frequencyChart, tokenChart } from "./chart.js";

function gapOf({ delta, low, high }: Association): string {
  return `${signed(delta * 100, 0)} (${signed(low * 100, 0)} to ${signed(high * 100, 0)})`;
}

function answerOf({ trajectories, failures, passes, patterns }: Diagnosis): string {
  const read = plural(trajectories, "trajectory", "trajectories");
  if (patterns.length === 0) return `No pattern of failure or waste shows in ${read}.`;
  const clear = patterns.find(goesWithFailure);
  if (clear) {
    const shares = `${percent(clear.amongFailures, 0)} of failures and ${percent(clear.amongPasses, 0)} of passes`;
    return `In ${read}, ${clear.name} is associated with failure: it shows in ${shares}.`;
  }
  const wasteful = patterns.filter(({ name, tokens }) => PATTERNS[name].kind === "waste" && tokens);
  const [costliest] = wasteful.toSorted((a, b) => (b.tokens ?? 0) - (a.tokens ?? 0));
  const waste = costliest ? `; ${costliest.name} wastes the most, about ${quantity(costliest.tokens)} tokens` : "";
  if (failures && passes)
    return `In ${read}, no pattern is clearly more common among failures than among passes${waste}.`;
  return `Found ${listed(
    patterns.map(({ name }) => name),
    3,
  )} in ${read}${waste}.`;
}

function notesOf({ trajectories, failures = 0, passes = 0, patterns }: Diagnosis, rows: readonly TrialRow[]): string[] {
  if (patterns.length === 0) return [];
  const ungraded = trajectories - failures - passes;
  const arms = new Set(rows.map(({ harness, model }) => `${harness} on ${model}`));
  return [
    "These are associations: a hard task can bring about both a pattern and a failure. To test a change, use compare.",
    failures === 0 || passes === 0
      ? `With ${plural(failures, "failure")} and ${plural(passes, "pass", "passes")}, no pattern can be set against the outcome.`
      : "",
    ungraded > 0 ? `Ungraded, and so in neither share: ${plural(ungraded, "trial")}.` : "",
    patterns.some(({ name }) => name === "false-claim")
      ? "A false claim is a failure by definition, so its gap is not tested."
      : "",
    arms.size > 1 ? `This pools ${listed([...arms], 3)}. Choose one with --harness and --model.` : "",
  ].filter((note) => note !== "");
}

function patternSection(pattern: Pattern): Block[] {
  const { name, trials, association, tokens, cause, component, evidence } = pattern;
  const { kind, meaning } = PATTERNS[name];
  const cost =
    kind === "waste"
      ? `It used about ${quantity(tokens)} tokens.`
      : `Those that failed used ${quantity(tokens)} tokens.`;
  const facts = [
    `It shows in ${plural(trials, "trial")}.${tokens ? ` ${cost}` : ""}`,
    ...(association
      ? [`Gap between failures and passes, in points: ${gapOf(association)}; adjusted p: ${pValue(association.p)}.`]
      : []),
    `Likely cause: ${cause}`,
    `Component to change: ${component}`,
  ];
  return section(name, [
    paragraph(meaning),
    { kind: "list", items: facts },
    ...table(
      ["Task", "Trial", "Step", "Evidence"],
      evidence.map(({ task, trial, step, excerpt }) => [task, trial, String(step), excerpt]),
    ),
  ]);
}

export function diagnosisReport(diagnosis: Diagnosis, rows: readonly TrialRow[], context: ReportContext): Report {
  const { patterns, failures = 0, passes = 0 } = diagnosis;
  const summary = withoutEmptyColumns({
    headers: ["Pattern", "Trials", "Failures", "Passes", "Gap (95%)", "Tokens", "Component"],
    rows: patterns.map(({ name, trials, amongFailures, amongPasses, association, tokens, component }) => [
      name,
      whole(trials),
      percent(amongFailures, 0),
      percent(amongPasses, 0),
      association ? gapOf(association) : UNKNOWN,
      quantity(tokens),
      component,
    ]),
  });
  const absent = PATTERN_NAMES.filter((name) => !patterns.some((pattern) => pattern.name === name));
  const method = [
    "Fixed rules look for each pattern in the steps of each trajectory. No model judges them.",
    `The shares are of ${plural(failures, "failure")} and ${plural(passes, "pass", "passes")}. The gap is their difference, in points. Its 95% interval has tasks as its unit and is for one pattern alone; p-values are adjusted for all that were found.`,
  ];
  const blocks = [
    ...section("Tokens", patterns.length > 0 ? [...frequencyChart(patterns), ...tokenChart(patterns)] : []),
    ...patterns.flatMap(patternSection),
    ...section("Not found", absent.length > 0 ? [paragraph(`${listed(absent, absent.length)}.`)] : []),
  ];
  const title = `Diagnosis: ${context.source}`;
  return finishReport(
    { title, answer: answerOf(diagnosis), summary, notes: notesOf(diagnosis, rows), blocks, method },
    context,
  );
}
