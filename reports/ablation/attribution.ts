import type { Attribution, ComponentShare } from "../../analysis/ablation/attribution.js";
import type { Claims } from "../../analysis/compare/claims.js";
import {
  type ChangeScale,
  deltaText,
  effectText,
  levelText,
  metricNoun,
  rangeText,
  sizeText,
} from "../../analysis/stats/effect-wording.js";
import { SCOPE_NAMES } from "../../analysis/stats/scope.js";
import { capitalised, listed, percent, plural, UNKNOWN, whole } from "../../lib/text/wording.js";
import { type Block, finishReport, paragraph, type Report, type ReportContext, section, table } from "../report.js";
import {
  activityText,
  effectChart,
  forkingSection,
  isDifferent,
  tokenUseText,
  verdictText,
  WITHHELD,
} from "../sections/effects.js";
import { correction, scopes, UNGRADED, verdicts } from "../sections/method.js";
import { otherScope, otherScopeCell, taskCountIn, theseTasks } from "../sections/scopes.js";
import { onModel } from "../text.js";

const MAX_PLOTTED_INTERACTIONS = 15;

/**
 * Shares of something spent are percentages of what the smallest subset spends. A component can save more than that where
 * another adds to it, and since nothing falls by over 100%, all shares are then written as amounts.
 */
function shareScale({ metric, components, interactions, subsets }: Attribution): ChangeScale {
  const exceedsAll = [...components, ...interactions].some(({ low }) => low !== null && low < -1);
  return metric.scale === "relative" && exceedsAll ? { ...metric, base: subsets[0]?.value } : metric;
}

export function attributionReport(finding: Attribution, context: ReportContext): Report {
  const { components, margin, scope, total, method, missingSubsets } = finding;
  const metric = shareScale(finding);
  const measured = components.flatMap((each) => (each.delta === null ? [] : { ...each, label: each.name }));
  const rows = components.map((each) =>
    each.delta === null
      ? [each.name, UNKNOWN, UNKNOWN, "not measured", UNKNOWN]
      : [
          each.name,
          deltaText(each.delta, metric),
          rangeText(each, metric),
          shareVerdict(each),
          otherScopeCell(each, scope, metric),
        ],
  );
  if (total)
    rows.push([
      "All together",
      deltaText(total.delta, metric),
      rangeText(total, metric),
      verdictText(total),
      otherScopeCell(total, scope, metric),
    ]);
  const meaning =
    method === "shapley"
      ? "A share is the component's Shapley value: what adding it does, averaged over every order of adding them all. The shares sum to the total."
      : "";
  const blocks = [
    ...section("Shares", [
      ...effectChart(
        { name: "components", title: "Each component's share of the effect" },
        [
          ...measured.map((each) => ({ ...each, remark: shareVerdict(each) })),
          ...(total ? [{ ...total, label: "All together" }] : []),
        ],
        { metric, margin, scope },
      ),
      ...table(
        ["Component", "Share (95% interval)", "Main effect"],
        measured.map((each) => [
          each.name,
          effectText(each, metric),
          each.mainEffect === null ? UNKNOWN : deltaText(each.mainEffect, metric),
        ]),
      ),
    ]),
    ...section("Interactions", interactionBlocks(finding)),
    ...section("Subsets", subsetBlocks(finding)),
    ...section("False claims", claimBlocks(finding)),
    ...section(
      "Subsets without results",
      table(
        ["Subset", "Why"],
        missingSubsets.map((each) => [subsetName(each.components), each.reason]),
      ),
    ),
    ...forkingSection([
      finding.forking ? tokenUseText(finding.forking) : "",
      ...components.map(({ name, activity }) =>
        activity ? `${name} altered what the model saw in ${activityText(activity)}.` : "",
      ),
    ]),
  ];
  const missing = missingSubsets
    .slice(0, 3)
    .map((each) => `No result for the subset ${subsetName(each.components)}. ${each.reason}`);
  return finishReport(
    {
      title: `Ablation: ${plural(components.length, "component")}${onModel(finding.model)}`,
      answer: answerFor(finding) + narrowerAnswer(finding),
      summary: {
        headers: [
          "Component",
          `Share of ${metricNoun(metric)}`,
          "95% interval",
          "Verdict",
          `On ${SCOPE_NAMES[otherScope(scope)]}`,
        ],
        rows,
      },
      notes: [...finding.warnings, ...missing, ...smallestSubsetText(finding), ...claimText(finding)],
      blocks,
      method: [
        "Subsets of the components ran on the same tasks, and are matched task by task.",
        scopes(finding),
        `${meaning} A main effect is the plain average of what adding a component does.`,
        verdicts(finding),
        correction("components"),
        UNGRADED,
      ],
    },
    context,
  );
}

function subsetName(components: string[]): string {
  return components.length === 0 ? "(none)" : components.join(" + ");
}

function shareVerdict(share: Extract<ComponentShare, { delta: number }>): string {
  if (share.withheld) return verdictText(share);
  if (share.activity?.actedPairs === 0 && !isDifferent(share)) return "never acted";
  if (share.low > 0 || share.high < 0) return verdictText(share);
  return share.verdict === "equivalent" ? "no detectable effect (equivalent)" : "no detectable effect";
}

function answerFor(finding: Attribution): string {
  const { components, metric, tasks, total } = finding;
  const scope = `${metricNoun(metric)} over ${taskCountIn(finding.scope, tasks)}`;
  const together = total ? `; all together the change is ${effectText(total, metric)}` : "";
  const parts = (["better", "worse"] as const).flatMap((verdict) => {
    const names = components.flatMap(({ name, delta, verdict: found }) =>
      found === verdict && delta !== null ? `${name} (${deltaText(delta, shareScale(finding))})` : [],
    );
    return names.length === 0
      ? []
      : `${listed(names, 3)} ${verdict === "better" ? "help" : "hurt"}${names.length > 1 ? "" : "s"}`;
  });
  if (parts.length > 0) return `On ${scope}, ${parts.join(", and ")}${together}.`;
  if (components.every((each) => each.delta === null))
    return `No component's own effect on ${scope} could be measured${together}.`;
  const withheld = components.map((each) => (each.delta === null ? undefined : each.withheld)).find(Boolean);
  if (withheld) return `No component is shown to affect ${scope}, as ${WITHHELD[withheld]}${together}.`;
  const which = components.some((each) => each.delta === null) ? "measured component" : "component";
  return `No ${which} has a detectable effect on ${scope}${together}.`;
}

/** Names the components whose effect is shown on these tasks, though not in general. */
function narrowerAnswer({ components, scope, tasks }: Attribution): string {
  const narrow = components.filter(
    (each) => each.delta !== null && isDifferent(each.onTheseTasks) && !isDifferent(each.onSimilarTasks),
  );
  if (narrow.length === 0) return "";
  const names = listed(
    narrow.map(({ name }) => name),
    3,
  );
  if (scope === "these-tasks") return ` For ${names}, whether that holds on other tasks is not yet clear.`;
  return ` On ${theseTasks(tasks)} alone, ${names} ${narrow.length > 1 ? "have" : "has"} an effect; whether it holds on other tasks is not yet clear.`;
}

function interactionBlocks(finding: Attribution): Block[] {
  const { interactions, components, margin, scope } = finding;
  const metric = shareScale(finding);
  const pairs = (components.length * (components.length - 1)) / 2;
  if (pairs === 0) return [];
  const strongest = interactions
    .toSorted((a, b) => Math.abs(b.zScore) - Math.abs(a.zScore))
    .map((each) => ({
      ...each,
      label: each.names.join(" × "),
      remark: isDifferent(each) ? `${each.verdict} together` : verdictText(each),
    }));
  const unmeasured =
    pairs > interactions.length
      ? ` ${pairs - interactions.length} of ${plural(pairs, "pair")} could not be measured: that takes four subsets that differ only in the two.`
      : "";
  return [
    paragraph(
      `An interaction is what two components do together, beyond the sum of what each does alone.${unmeasured}`,
    ),
    ...effectChart(
      { name: "interactions", title: "Interactions, the clearest first" },
      strongest.slice(0, MAX_PLOTTED_INTERACTIONS),
      { metric, margin, scope },
    ),
    ...table(
      ["Pair", "Interaction (95% interval)", "Verdict"],
      strongest.map((each) => [each.label, effectText(each, metric), each.remark]),
    ),
  ];
}

function subsetBlocks({ subsets, metric, margin }: Attribution): Block[] {
  const lossText = (noWorse: boolean): string => (noWorse ? "ruled out" : "not ruled out");
  return table(
    [
      "Subset",
      capitalised(metricNoun(metric)),
      "Against the whole (95% interval)",
      `A loss above ${sizeText(margin, metric)}`,
    ],
    subsets.map(({ components, value, againstWhole, noWorse }) => [
      subsetName(components),
      levelText(value, metric),
      againstWhole ? effectText(againstWhole, metric) : UNKNOWN,
      againstWhole ? lossText(noWorse) : UNKNOWN,
    ]),
  );
}

function claimBlocks({ claims }: Attribution): Block[] {
  if (claims.length === 0) return [];
  return [
    paragraph("A false claim is a trial that the agent called a success and the grader failed."),
    ...table(
      ["Subset", "Trials", "Claimed success", "False claims", "Share of trials"],
      claims.map(({ components, trials, claimed, denied }) => [
        subsetName(components),
        ...[trials, claimed, denied].map(whole),
        percent(denied / trials),
      ]),
    ),
  ];
}

function claimText({ claims, components }: Attribution): string[] {
  const [none, all] = [0, components.length].map((size) => claims.find((each) => each.components.length === size));
  if (!none || !all || none.denied + all.denied === 0) return [];
  const share = ({ denied, trials }: Claims): string => `${whole(denied)} of ${plural(trials, "trial")}`;
  return [`The grader denied a claimed success in ${share(none)} with no component, and in ${share(all)} with all.`];
}

function smallestSubsetText({ smallestSubset, promisingSubset, metric, margin }: Attribution): string[] {
  if (!smallestSubset) return [];
  const named = (components: string[]): string => (components.length === 0 ? "the empty one" : subsetName(components));
  const noWorse = `no worse than the whole, to within ${sizeText(margin, metric)}`;
  const shown = smallestSubset.againstWhole
    ? `The smallest subset shown to be ${noWorse}, is ${named(smallestSubset.components)}: ${effectText(smallestSubset.againstWhole, metric)}.`
    : `No smaller subset is shown to be ${noWorse}.`;
  if (!promisingSubset?.againstWhole) return [shown];
  const gap = effectText(promisingSubset.againstWhole, metric);
  return [
    `${shown} The smallest that looks as good is ${named(promisingSubset.components)}, at ${gap} against the whole, but that is not certain.`,
  ];
}
