import type { Gap, Ranking } from "../../analysis/leaderboard/gaps.js";
import { effectText, levelText, metricNoun } from "../../analysis/stats/effect-wording.js";
import { capitalised, listed, plural, UNKNOWN, whole } from "../../lib/text/wording.js";
import { intervalChart } from "../charts/intervals.js";
import { armColours, GOOD, INK } from "../charts/theme.js";
import { type Block, type Draft, finishReport, type Report, type ReportContext, section, table } from "../report.js";
import { UNGRADED } from "../sections/method.js";
import { leaderboardSection } from "./leaderboard.js";

const MAX_PLOTTED = 20;

function gapText({ real, standsAlone, trusted, effect }: Gap): string {
  if (!trusted) return "depends on missing trials";
  if (real) return "real";
  if (standsAlone) return "lost to correction";
  return effect ? "may be luck" : "no shared task";
}

function leaderChart({ fromLeader, metric, standings }: Ranking): Block[] {
  const absoluteUnit = metric.name === "passed" ? " (points)" : "";
  const unit = metric.scale === "relative" ? " (%), lower is better" : absoluteUnit;
  const rows = fromLeader.slice(0, MAX_PLOTTED).flatMap(({ effect, ...gap }, at) =>
    effect
      ? {
          label: `${at + 2}. ${gap.lower}`,
          value: effect.delta,
          low: effect.low,
          high: effect.high,
          colour: gap.real ? GOOD : INK,
          open: !gap.real,
          remark: gapText({ ...gap, effect }),
          text: effectText(effect, metric).replace(" points", ""),
        }
      : [],
  );
  const cut = fromLeader.length > MAX_PLOTTED ? ` The next ${MAX_PLOTTED} of ${fromLeader.length} arms.` : "";
  return intervalChart(
    {
      name: "leader",
      title: `The lead of ${standings[0]?.harness}`,
      subtitle: `Plain 95% intervals, on shared tasks. Solid points survive the correction over all pairs.${cut}`,
    },
    rows,
    { scale: unit ? "points" : "difference", title: `Gap in ${metricNoun(metric)}${unit}` },
  );
}

function answerFor({ standings, fromLeader, neighbours, pairs, realPairs }: Ranking): string {
  if (pairs === 0) {
    const which = standings[0] ? `Only ${standings[0].harness}` : "No arm";
    return `${which} has enough of its trials graded to be ranked, so there is no gap to judge.`;
  }
  const first = `${standings[0]?.harness} ranks first`;
  if (pairs === 1)
    return `${first}, ${fromLeader[0]?.real ? "and is" : "but is not"} shown to be ahead of ${standings[1]?.harness}.`;
  const real = (gaps: Gap[]): string => `${whole(gaps.filter((gap) => gap.real).length)} of ${whole(gaps.length)}`;
  return `${first}, and is shown to be ahead of ${real(fromLeader)} other arms; the trials tell apart ${whole(realPairs)} of ${whole(pairs)} pairs, and ${real(neighbours)} pairs of neighbours.`;
}

/** A leaderboard, and which of its gaps are more than luck. */
export function gapsReport(finding: Ranking, context: ReportContext): Report {
  const { standings, neighbours, fromLeader, metric, unranked, withheld } = finding;
  const [leader] = standings;
  const labels = standings.map(({ harness }) => ({ harness, model: "" }));
  const known = context.arms?.some(({ harness }) => harness === leader?.harness) ? context.arms : undefined;
  const steps = neighbours.map((gap, at) => [
    `${at + 1}–${at + 2}`,
    gap.higher,
    gap.lower,
    gap.effect ? effectText(gap.effect, metric) : UNKNOWN,
    gapText(gap),
  ]);
  const draft: Draft = {
    title: `Leaderboard of ${plural(standings.length, "arm")}`,
    answer: answerFor(finding),
    summary: {
      headers: ["Rank", "Arm", "Tasks", capitalised(metricNoun(metric)), "Gap to the first"],
      rows: standings.map(({ rank, harness, tasks, value }, at) => {
        const gap = fromLeader[at - 1];
        return [String(rank), harness, whole(tasks), levelText(value, metric), gap ? gapText(gap) : UNKNOWN];
      }),
    },
    notes: [
      ...finding.warnings,
      unranked.length > 0 ? `Not ranked, with no ${metricNoun(metric)}: ${listed(unranked)}.` : "",
      withheld.length > 0
        ? `Not ranked, with too many trials ungraded, unmeasured or never run: ${listed(withheld)}.`
        : "",
    ].filter(Boolean),
    method: [
      "Each gap is the mean, over the tasks that two arms share, of the difference between their means on a task.",
      "A gap is real if it survives Holm's correction over all pairs of arms. Its interval is plain.",
      UNGRADED,
    ],
    blocks: [
      ...section("The leader", leaderChart(finding)),
      ...section("Neighbours", table(["Ranks", "Higher", "Lower", "Gap (95% interval)", "Verdict"], steps)),
      ...leaderboardSection(finding, metric, armColours(known ?? labels)),
    ],
  };
  return finishReport(draft, context);
}
