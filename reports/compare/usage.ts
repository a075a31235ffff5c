import type { Comparison } from "../../analysis/compare/compare.js";
import type { ComponentUsage } from "../../analysis/usage/usage.js";
import { groupBy } from "../../lib/collections.js";
import { listed, percent, plural, times, whole } from "../../lib/text/wording.js";

const MAX_NAMED = 3;
/** Notes on more arms would bury the answer. The JSON has them all. */
const MAX_NOTES = 8;

/** Each arm's components once. Several treatments may have removed the same one from the control. */
function usageOf(comparisons: readonly Comparison[]): ComponentUsage[] {
  const all = comparisons.flatMap(({ usage }) => usage ?? []);
  return [...new Map(all.map((one) => [`${one.component} ${one.harness}`, one])).values()];
}

/** A skill, tool or server costs tokens whether or not it is used. */
function tokensSentence([only, ...others]: readonly Comparison[]): string[] {
  if (!only?.usage?.length || others.length > 0 || only.metric.name === "tokens") return [];
  const { tokens, treatment } = only;
  if (!tokens || tokens.unrecordedShare) return [];
  return [`${treatment} spent ${times(tokens.ratio)} the tokens (${times(tokens.low)} to ${times(tokens.high)}).`];
}

/** Puts what no trial used before the answer, which then says nothing about what that does when it is used. */
export function answerWithUsage(answer: string, comparisons: readonly Comparison[]): string {
  const unused = usageOf(comparisons).filter(({ used }) => used === 0);
  const byArm = groupBy(unused, ({ harness }) => harness);
  if (byArm.size > MAX_NAMED)
    return `${byArm.size} arms have a skill, tool or MCP server that was never used. ${answer}`;
  const sentences = Array.from(byArm, ([harness, own]) => {
    const names = own.length > MAX_NAMED ? plural(own.length, "component") : listed(own.map((one) => one.component));
    return `${names} ${own.length > 1 ? "were" : "was"} never used: no trial of ${harness} used ${own.length > 1 ? "them" : "it"}.`;
  });
  return [...sentences, answer, ...tokensSentence(comparisons)].join(" ");
}

/** A sentence for each arm, on how many of its trials used each component. */
export function usageNotes(comparisons: readonly Comparison[]): string[] {
  const shareOf = ({ component, used, trials }: ComponentUsage): string =>
    used === null
      ? `${component} in an unknown number of trials`
      : `${component} in ${whole(used)} of ${plural(trials, "trial")} (${percent(used / trials, 0)})`;
  const byArm = groupBy(usageOf(comparisons), ({ harness }) => harness);
  return Array.from(byArm, ([harness, own]) => `${harness} used ${own.map(shareOf).join(", ")}.`).slice(0, MAX_NOTES);
}
