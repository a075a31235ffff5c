import { namedTasks } from "../../analysis/compare/completeness.js";
import type { GateCheck } from "../../analysis/gate/checks.js";
import type { GateFinding } from "../../analysis/gate/gate.js";
import { COST } from "../../analysis/metric.js";
import type { Verdict } from "../../analysis/stats/effect.js";
import { effectText, metricNoun, sizeText } from "../../analysis/stats/effect-wording.js";
import { ROUNDING } from "../../analysis/stats/interval.js";
import type { WithHistory } from "../../experiments/across-runs/read-arms.js";
import { listed, plural, UNKNOWN } from "../../lib/text/wording.js";
import { finishReport, paragraph, type Report, type ReportContext, section, table } from "../report.js";
import { activityText, effectChart, forkingSection, tokenUseText, WITHHELD } from "../sections/effects.js";
import { historySections, markProvisional } from "../sections/history.js";
import { pairing, scopes, UNGRADED } from "../sections/method.js";
import { adviceText, otherScope, otherScopeText, settlementText, taskCountIn } from "../sections/scopes.js";
import { onModel } from "../text.js";

const CHECK_NAMES = {
  overall: "Overall",
  category: "Category",
  holdout: "Holdout",
  previouslyPassing: "Previously passing",
  cost: "Cost",
  latency: "Latency",
};
const VERDICTS: Record<GateCheck["result"], Verdict> = { pass: "better", fail: "worse", unclear: "inconclusive" };

export function gateReport(finding: GateFinding & WithHistory, context: ReportContext): Report {
  const { findings, metric, policy, suspects, forking } = finding;
  // Failures first, so that no cut hides one.
  const checks = findings.toSorted((a, b) => urgency(a) - urgency(b));
  const plotted = checks.flatMap((check) =>
    check.effect && !isResource(check)
      ? { ...check.effect, label: nameOf(check), verdict: VERDICTS[check.result], remark: check.result }
      : [],
  );
  const subtitle =
    "95% intervals. A check fails when it shows a drop, and passes when it rules out one beyond the band.";
  const rerun = findings.find((check) => check.check === "previouslyPassing");
  const more = suspects.count > suspects.names.length ? ` The first ${suspects.names.length} are listed.` : "";
  const blocks = [
    ...section("Checks", [
      ...effectChart(
        { name: "checks", title: `${finding.treatment} against ${finding.control}`, subtitle },
        plotted.slice(0, 30),
        {
          metric,
          margin: policy.margin,
          scope: finding.scope,
          band: [-policy.margin, 0],
        },
      ),
      ...table(
        ["Check", "Result", "On failure", "Evidence"],
        checks.map((check) => [nameOf(check), check.result, check.level, check.message]),
      ),
    ]),
    ...section(
      "Suspect tasks",
      suspects.count === 0
        ? []
        : [
            paragraph(
              `${plural(suspects.count, "task")} passed before and did worse now. Luck alone does that, so only a fresh rerun counts as evidence.${more}`,
            ),
            { kind: "list", items: suspects.names },
          ],
    ),
    ...historySections(finding.history),
    ...forkingSection(
      forking ? [tokenUseText(forking), `The change altered what the model saw in ${activityText(forking)}.`] : [],
    ),
    ...section("Policy", [{ kind: "code", language: "json", text: JSON.stringify(policy, null, 2) }]),
  ];
  const rows = checks
    .filter((check) => check.effect || check.result === "pass")
    .map((check) => [
      nameOf(check),
      check.result,
      check.effect ? effectText(check.effect, isResource(check) ? COST : metric) : UNKNOWN,
    ]);
  const small = findings.filter((check) => check.check === "category" && !check.effect).length;
  return finishReport(
    {
      title: `Gate: ${finding.treatment} against ${finding.control}${finding.treatmentModel === finding.model ? onModel(finding.model) : ""}`,
      answer: markProvisional(answerFor(finding), [finding]),
      summary: { headers: ["Check", "Result", "Change (95% interval)"], rows },
      notes: [
        ...(finding.provisional ? ["A provisional gate can warn or reject, but never accepts."] : []),
        ...(rerun?.result === "fail" ? [`Passed before and did worse now: ${namedTasks(suspects)}.`] : []),
        scopeNote(finding),
        ...finding.warnings,
        ...settlementAdvice(finding),
        ...(rerun?.result === "unclear" && !rerun.effect ? [rerun.message] : []),
        ...(small > 0
          ? [
              `Too small to test: ${plural(small, "category", "categories")} of under ${plural(policy.minCategoryTasks, "task")}.`,
            ]
          : []),
      ],
      blocks,
      method: [
        pairing(metric),
        scopes(finding),
        `A check of the outcome fails when it shows a drop, and passes when it rules out one above ${sizeText(policy.margin, metric)}. Otherwise it is unclear. The policy says whether a failure warns or rejects.`,
        "Overall is tested alone. The holdout, the categories and the rerun share Holm's correction.",
        UNGRADED,
      ],
    },
    context,
  );
}

function scopeNote(finding: GateFinding): string {
  const { scope, metric, partial } = finding;
  if (partial) return "The gate stopped before it had tried every task, so those that it tried stand for the rest.";
  const judged = scope === "these-tasks" ? "these tasks only" : "the effect to expect on similar tasks";
  return `The gate judges ${judged}. ${otherScopeText(finding, scope, metric)} --scope ${otherScope(scope)} gates on that.`;
}

function settlementAdvice({ toSettle, scope, policy, metric }: GateFinding): string[] {
  const goal = `rule out a drop above ${sizeText(policy.margin, metric)}`;
  return toSettle ? [adviceText([settlementText(toSettle, scope, goal)])] : [];
}

function nameOf({ check, category }: GateCheck): string {
  return category === null ? CHECK_NAMES[check] : `${CHECK_NAMES[check]} ${category}`;
}

function isResource({ check }: GateCheck): boolean {
  return check === "cost" || check === "latency";
}

function urgency({ check, result, effect }: GateCheck): number {
  if (check === "overall") return 0;
  if (result === "fail") return 1;
  if (check !== "category") return 2;
  return effect ? 3 : 4;
}

function answerFor({ decision, findings, effect, metric, scope, partial, tasks, withheld }: GateFinding): string {
  const figures = `${metricNoun(metric)} ${effectText(effect, metric)} on ${partial ? plural(tasks, "task") : taskCountIn(scope, tasks)}`;
  const failed = findings
    .filter((check) => check.result === "fail")
    .map((check) => check.category ?? CHECK_NAMES[check.check].toLowerCase());
  if (failed.length > 0) {
    return `${decision === "reject" ? "Reject" : "Warn"}: the ${listed(failed, 3)} ${failed.length > 1 ? "checks" : "check"} failed; ${figures}.`;
  }
  if (withheld)
    return `Warn: the change cannot be judged, as ${WITHHELD[withheld]}; the graded trials give ${figures}.`;
  if (decision === "warn" && effect.control === 0 && effect.treatment === 0)
    return `Warn: both arms scored nothing, so these tasks cannot show harm; ${figures}.`;
  if (decision === "warn" && effect.delta < -ROUNDING)
    return `Warn: the change did worse, on too few trials to tell harm from luck; ${figures}.`;
  let ruledOut = "no drop is";
  if (effect.low >= 0) ruledOut = "any drop is";
  else if (effect.low > -1) ruledOut = `drops above ${sizeText(effect.low, metric)} are`;
  if (decision === "accept" && effect.high < 0) return `Accept: the policy allows this drop; ${figures}.`;
  return `${decision === "accept" ? "Accept" : "Warn"}: no harm found; ${ruledOut} ruled out, with ${figures}.`;
}
