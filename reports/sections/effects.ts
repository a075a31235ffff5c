import type { Activity, TokenUse } from "../../analysis/compare/forking.js";
import type { MetricKind } from "../../analysis/metric.js";
import type { Effect, Judgement, Verdict, Withheld } from "../../analysis/stats/effect.js";
import { type ChangeScale, effectText, levelText, metricNoun } from "../../analysis/stats/effect-wording.js";
import type { Interval } from "../../analysis/stats/interval.js";
import { SCOPE_NAMES, type Scope } from "../../analysis/stats/scope.js";
import { percent, plural, quantity, whole } from "../../lib/text/wording.js";
import type { Caption } from "../charts/frame.js";
import { intervalChart } from "../charts/intervals.js";
import { BAD, GOOD, INK } from "../charts/theme.js";
import { type Block, paragraph, section } from "../report.js";

export interface EffectRow extends Interval {
  label: string;
  delta: number;
  verdict: Verdict;
  /** An arm's colour. Without one, the verdict gives the colour. */
  colour?: string;
  /** In place of the verdict, beside the figures. */
  remark?: string;
}

/** Why there is no verdict, as a clause. */
export const WITHHELD: Record<Withheld, string> = {
  unfinished: "the run is unfinished",
  "too-many-missing": "too many trials are ungraded or missing",
  "counts-disagree": "the answer depends on trials that are ungraded or missing",
};

export function verdictText(judged: Pick<Judgement, "verdict" | "lostToCorrection" | "withheld">): string {
  const { verdict, lostToCorrection, withheld } = judged;
  if (withheld) return `${verdict} (missing trials)`;
  return lostToCorrection ? `${verdict} after correction` : verdict;
}

/** A table's row: the label, the tasks, each arm's level, the change and the verdict. */
export function effectCells(effect: Effect & { label: string }, metric: MetricKind): string[] {
  const levels = [effect.control, effect.treatment].map((level) => levelText(level, metric));
  return [effect.label, whole(effect.tasks), ...levels, effectText(effect, metric), verdictText(effect)];
}

export function isDifferent({ verdict }: { verdict: Verdict }): boolean {
  return verdict === "better" || verdict === "worse";
}

function verdictColour(verdict: Verdict): string {
  if (verdict === "better") return GOOD;
  return verdict === "worse" ? BAD : INK;
}

interface EffectAxis {
  metric: ChangeScale;
  margin: number;
  /** What the intervals are about, unless each row says so itself. */
  scope?: Scope;
  band?: [number, number];
}

/** A forest plot of effects on one metric, over a band that shows the margin. */
export function effectChart(
  caption: Omit<Caption, "subtitle"> & Partial<Caption>,
  rows: readonly (EffectRow & { lostToCorrection?: boolean })[],
  { metric, margin, scope, band = [-margin, margin] }: EffectAxis,
): Block[] {
  const { base = 1 } = metric;
  const spent = metric.base === undefined ? " (%), lower is better" : " per trial, lower is better";
  const absoluteUnit = metric.name === "passed" ? " (points)" : "";
  const unit = metric.scale === "relative" ? spent : absoluteUnit;
  return intervalChart(
    { subtitle: "95% intervals. Solid points are better or worse. The band is the margin of equivalence.", ...caption },
    rows.map((row) => ({
      label: row.label,
      value: row.delta * base,
      low: row.low * base,
      high: row.high * base,
      colour: row.colour ?? verdictColour(row.verdict),
      open: !isDifferent(row),
      text: effectText(row, metric).replace(" points", ""),
      remark: row.remark ?? verdictText({ lostToCorrection: false, ...row }),
    })),
    {
      scale: unit && metric.base === undefined ? "points" : "difference",
      title: `Change in ${metricNoun(metric)}${scope ? ` on ${SCOPE_NAMES[scope]}` : ""}${unit}`,
      band: [band[0] * base, band[1] * base],
    },
  );
}

export function tokenUseText({ tokensCounted, tokensBought }: TokenUse): string {
  if (!tokensCounted || tokensBought === null) return "";
  const share = percent(tokensBought / tokensCounted, 0);
  return `${quantity(tokensBought)} tokens were bought for ${quantity(tokensCounted)} counted (${share}).`;
}

export function activityText({ actedPairs, siblingPairs, actedShare }: Activity): string {
  return `${whole(actedPairs)} of ${plural(siblingPairs, "sibling pair")} (${percent(actedShare, 0)})`;
}

export function forkingSection(facts: string[]): Block[] {
  const items = facts.filter(Boolean);
  if (items.length === 0) return [];
  return section("Forking", [
    paragraph(
      "Sibling trials share the model's replies until the change alters what the model sees. A shared reply counts toward each arm, and is paid for once.",
    ),
    { kind: "list", items },
  ]);
}
