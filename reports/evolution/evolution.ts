import { costOf } from "../../analysis/evolution.js";
import { PASSED } from "../../analysis/metric.js";
import { effectText } from "../../analysis/stats/effect-wording.js";
import { MEASURE_NAMES, type Measure, measureText, type PredictionError } from "../../candidates/propose/prediction.js";
import type { Verdict } from "../../experiments/evolution/campaign.js";
import type { Evolution, Finalist, Tried } from "../../experiments/evolution/finding.js";
import { listed, percent, plural, points, pStatement, times, UNKNOWN } from "../../lib/text/wording.js";
import { type IntervalRow, intervalChart } from "../charts/intervals.js";
import { BAD, GOOD, INK } from "../charts/theme.js";
import { type Block, finishReport, paragraph, type Report, type ReportContext, section, table } from "../report.js";
import { UNGRADED } from "../sections/method.js";
import { onModel } from "../text.js";

export const OBSTACLES = {
  "not-shown-better": "is not shown better on the holdout",
  "not-shown-no-worse": "is cheaper, but a drop of 10 points in pass rate is not ruled out",
  "depends-on-ungraded": "is not confirmed, as the answer depends on how its ungraded trials are counted",
  "too-many-ungraded": "cannot be judged, as over a tenth of an arm's trials are ungraded or unmeasured",
};

const gain = (delta: number): string => measureText("passRate", delta);
const ratio = (value: number | null | undefined): string => (value ? times(value) : UNKNOWN);
const short = (components: readonly string[]): string =>
  listed(
    components.map((name) => name.replace(/^\w+\./, "")),
    3,
  );

function answerFor({ finalist, tried, harness, objective, accepted, acceptedInto }: Evolution): string {
  if (!finalist) {
    if (tried === 0) return `No candidate was tried, so ${harness} is unchanged.`;
    return `Of ${plural(tried, "candidate")}, none became a finalist, so ${harness} is unchanged and the holdout unused.`;
  }
  const { id, verdict, search, components } = finalist;
  const name = `${id} (${short(components)})`;
  if (!verdict) return `The finalist is ${name}, and its confirmation is unfinished.`;
  const [unseen, searched] =
    objective === "cost"
      ? [`cost ${ratio(costOf(verdict.holdout)?.ratio)}`, ratio(search?.costRatio)]
      : [`pass rate ${gain(verdict.holdout.passRate.delta)}`, gain(search?.gain ?? 0)];
  const figures = `${unseen} on ${plural(verdict.holdout.tasks, "unseen task")} (${pStatement(verdict.p)}), against ${searched} in the search`;
  if (accepted.length > 0) return `Accepted ${name} into ${acceptedInto}: ${figures}.`;
  if (verdict.obstacle) return `Nothing was accepted: ${name} ${OBSTACLES[verdict.obstacle]}, with ${figures}.`;
  return `${name} was confirmed, ${verdict.gate.decision === "reject" ? "but the gate rejects it" : "and is not applied"}: ${figures}.`;
}

function fateOf(candidate: Tried, finalist: Finalist | null): string {
  if (candidate.id === finalist?.from) return finalist.id === finalist.from ? "finalist" : `pruned to ${finalist.id}`;
  if (!candidate.search) return "ungraded";
  if (!candidate.position) return "dropped";
  return candidate.onFront ? "Pareto set" : "kept";
}

function gainChart({ candidates, finalist, harness }: Evolution): Block[] {
  const rows = candidates.flatMap((one): IntervalRow[] => {
    if (!one.search) return [];
    const { delta, low, high } = one.search.passRate;
    const text = effectText(one.search.passRate, PASSED).replace(" points", "");
    const label = `Round ${one.round}: ${short(one.adds)}`;
    return [{ label, value: delta, low, high, colour: INK, open: true, text, remark: fateOf(one, finalist) }];
  });
  const { holdout, confirmed } = finalist?.verdict ?? {};
  if (finalist && holdout) {
    const { delta, low, high } = holdout.passRate;
    const text = effectText(holdout.passRate, PASSED).replace(" points", "");
    const look = { colour: confirmed ? GOOD : BAD, remark: confirmed ? "confirmed" : "not confirmed" };
    rows.push({ label: `Holdout: ${short(finalist.components)}`, value: delta, low, high, open: false, text, ...look });
  }
  const subtitle = `95% intervals. Each round is against its parent; the holdout is against ${harness}.`;
  return intervalChart({ name: "gains", title: "Gain in the search, and on unseen tasks", subtitle }, rows, {
    scale: "points",
    title: "Change in pass rate (points)",
  });
}

function confirmationBlocks({ search }: Finalist, verdict: Verdict, { objective, harness }: Evolution): Block[] {
  const { holdout, gate, p, level, use } = verdict;
  const about = objective === "cost" ? "cost" : "pass rate";
  return [
    ...table(
      [`Against ${harness}`, "Pass rate", "Cost"],
      [
        ["In the search", search ? gain(search.gain) : UNKNOWN, ratio(search?.costRatio)],
        ["On the holdout", effectText(holdout.passRate, PASSED), ratio(costOf(holdout)?.ratio)],
      ],
    ),
    paragraph(
      `The search's figure is that of the best of several noisy results, so it overstates. The holdout's comes from fresh trials of both arms. The one-sided sign-flip test on ${about} gives ${pStatement(p)}, and use ${use} of a holdout needs ${level.toPrecision(2)} or less. The gate's decision is ${gate.decision}.`,
    ),
    ...table(
      ["Gate check", "Result", "Evidence"],
      gate.findings.map(({ check, result, message }) => [check, result, message]),
    ),
  ];
}

function sameTokensBlocks({ sameTokens, holdout }: Verdict, harness: string): Block[] {
  if (!sameTokens)
    return [paragraph(`The finalist uses no more tokens than ${harness}, so there are none to give it.`)];
  const { control, treatment } = holdout.passRate;
  const { raisedLimits, retryPassRate } = sameTokens;
  const row = (name: string, rate: number, basis: string): string[] => [
    name,
    percent(rate),
    gain(rate - control),
    basis,
  ];
  return [
    paragraph(`The finalist uses ${times(sameTokens.ratio)} the tokens of ${harness}. On the holdout:`),
    ...table(
      ["Harness", "Pass rate", "Gain", "Basis"],
      [
        row(harness, control, "run"),
        row(
          `${harness}, limits raised as much`,
          raisedLimits?.passRate.treatment ?? control,
          raisedLimits ? "run" : "no trial met a limit",
        ),
        row(
          `${harness}, retrying failures with as many tokens`,
          retryPassRate,
          "at most, from its repeats: it takes a perfect judge of failure",
        ),
        row("The finalist", treatment, "run"),
      ],
    ),
  ];
}

function predictionBlocks({ candidates, finalist }: Evolution): Block[] {
  const measures = Object.keys(MEASURE_NAMES) as Measure[];
  const row = (name: string, errors: PredictionError | null): string[][] => {
    if (!errors) return [];
    const cell = (measure: Measure): string => {
      const { predicted, observed, refuted } = errors[measure];
      return `${measureText(measure, predicted)} → ${measureText(measure, observed)}${refuted ? " (refuted)" : ""}`;
    };
    return [[name, ...measures.map(cell)]];
  };
  const rows = [
    ...candidates.flatMap((one) => row(one.id, one.predictionError)),
    ...(finalist ? row(`${finalist.id}, holdout`, finalist.predictionError) : []),
  ];
  if (rows.length === 0) return [];
  const note = paragraph(
    "Predicted → observed. A prediction is refuted when it lies outside the observed 95% interval.",
  );
  return [note, ...table(["Candidate", ...measures.map((measure) => MEASURE_NAMES[measure])], rows)];
}

export function evolutionReport(finding: Evolution, context: ReportContext): Report {
  const { candidates, finalist, harness, model, ledger, skippedProposals } = finding;
  const verdict = finalist?.verdict;
  const summary = {
    headers: ["Candidate", "Round", "Parent", "Adds", "Tasks", "Gain", "Cost", "Fate"],
    rows: candidates.map((one) => [
      ...[one.id, String(one.round), one.parent ?? harness, short(one.adds), String(one.search?.tasks ?? 0)],
      one.search ? gain(one.search.passRate.delta) : UNKNOWN,
      ratio(one.search && costOf(one.search)?.ratio),
      fateOf(one, finalist),
    ]),
  };
  const retries = verdict?.sameTokens && verdict.sameTokens.retryPassRate - verdict.holdout.passRate.control;
  const notes = [
    ...(finalist?.flags ?? []).map((flag) => `The finalist may be fitted to its tasks. ${flag}`),
    ...(retries
      ? [`With the finalist's extra tokens, retrying its failures would gain ${harness} at most ${points(retries)}.`]
      : []),
    ...(ledger.uses > 0
      ? [
          `These holdout tasks have had ${plural(ledger.uses, "use")}. Over all of them, the chance of confirming a useless change is at most ${percent(ledger.errorSpent)}.`,
        ]
      : []),
  ];
  const sizes = `${plural(finding.searchTasks, "search task")} and ${plural(finding.holdoutTasks, "holdout task")}`;
  const method = [
    `The search took ${plural(finding.rounds, "round")}, with ${sizes}. Each round proposes changes, and screens them on the search tasks only.`,
    "The best of them is the finalist. It is confirmed only if fresh trials on the holdout, which the search never saw, bear it out.",
    `Gain and cost are against each candidate's parent. Cost is in dollars where they are known, else in tokens.`,
    UNGRADED,
  ];
  const blocks = [
    ...section("Lineage", [
      ...gainChart(finding),
      ...(candidates.length > 12 ? table(summary.headers, summary.rows) : []),
    ]),
    ...section("Confirmation", finalist && verdict ? confirmationBlocks(finalist, verdict, finding) : []),
    ...section("The same tokens, without the change", verdict ? sameTokensBlocks(verdict, harness) : []),
    ...section("Predictions", predictionBlocks(finding)),
    ...section("Proposals not tried", skippedProposals.length > 0 ? [{ kind: "list", items: skippedProposals }] : []),
  ];
  return finishReport(
    { title: `Evolution: ${harness}${onModel(model)}`, answer: answerFor(finding), summary, notes, blocks, method },
    context,
  );
}
