import type { Pattern } from "../../analysis/patterns/diagnosis.js";
import { SHIPPED_MIDDLEWARE } from "../../harness/config/shipped-components.js";
import { whole } from "../../lib/text/wording.js";
import { type Changes, entriesOf, splitComponent } from "../edit/entries.js";
import { RATIOS } from "./prediction.js";
import { considerProposal, type Proposal, type Proposed, type Situation } from "./proposal.js";
import { type Remedy, remediesFor } from "./rules.js";

interface Choice {
  remedy: Remedy;
  value: Changes[string];
  /** The pattern that called for this remedy, and then any others that it addresses. */
  patterns: [Pattern, ...Pattern[]];
}

const MAX_CITED = 3;

/** The remedies that the harness lacks. Every pattern's first choice comes before any pattern's second. */
function choicesFor({ origin, diagnosis }: Situation): Choice[] {
  const entries = entriesOf(origin.harness.content);
  const ranked = diagnosis.patterns.flatMap((pattern) =>
    remediesFor(pattern.name, origin.harness.content.agent)
      .flatMap((remedy) => {
        const value = remedy.value(entries.get(remedy.component), pattern);
        return value === undefined ? [] : [{ remedy, value, pattern }];
      })
      .map((choice, rank) => ({ ...choice, rank })),
  );
  const choices = new Map<string, Choice>();
  for (const { remedy, value, pattern } of ranked.sort((a, b) => a.rank - b.rank)) {
    const known = choices.get(remedy.effect);
    if (known) known.patterns.push(pattern);
    else choices.set(remedy.effect, { remedy, value, patterns: [pattern] });
  }
  return [...choices.values()];
}

function whyUnsuited({ component }: Remedy, { model, tasks }: Situation): string | null {
  const [group, name] = splitComponent(component);
  if (group === "skills" && model === "builtin") return "builtin does not read skills";
  const lacksTests = tasks.length > 0 && tasks.every(({ testCommand }) => testCommand === null);
  return lacksTests && SHIPPED_MIDDLEWARE.get(name)?.needsTests ? "no task has a test_command" : null;
}

function proposalOf({ remedy, value, patterns }: Choice, situation: Situation, failureRate: number): Proposal {
  const [{ name, trials, amongFailures }] = patterns;
  const { trajectories } = situation.diagnosis;
  const prediction = { ...remedy.costs, passRate: remedy.fixes * (amongFailures ?? 0) * failureRate };
  const reach = remedy.everywhere ? 1 : trials / trajectories;
  for (const measure of RATIOS) prediction[measure] = 1 + (remedy.costs[measure] - 1) * reach;
  const related = situation.recalled.filter(({ experience }) => experience.components.includes(remedy.component));
  return {
    proposer: "rules",
    changes: { [remedy.component]: value },
    rationale: `${name} is in ${whole(trials)} of ${whole(trajectories)} trajectories. ${remedy.component} ${remedy.effect}.`,
    patterns: patterns.map((pattern) => pattern.name),
    prediction,
    cites: related.slice(0, MAX_CITED).map(({ experience }) => experience.id),
    tasksRead: [],
  };
}

/** Up to `count` candidates of one component each, from a table of patterns and remedies. It needs no model. */
export async function proposeByRules(situation: Situation, count: number, failureRate: number): Promise<Proposed> {
  const candidates: Proposed["candidates"] = [];
  const skipped: Proposed["skipped"] = [];
  for (const choice of choicesFor(situation)) {
    if (candidates.length >= count) break;
    const unsuited = whyUnsuited(choice.remedy, situation);
    const outcome = unsuited
      ? { kind: "unsuited" as const, reason: `${choice.remedy.component} cannot act: ${unsuited}.` }
      : await considerProposal(situation, proposalOf(choice, situation, failureRate), candidates);
    if ("reason" in outcome) skipped.push(outcome);
    else candidates.push(outcome);
  }
  return { candidates, skipped };
}
