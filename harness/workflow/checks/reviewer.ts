import { z } from "zod";
import { fillPrompt } from "../../../lib/package-files.js";
import { clip } from "../../../lib/text/clip.js";
import { type Part, textParts } from "../../loop/messages.js";
import { criteriaOf, describeItem, type Item } from "../items/item.js";
import { type Check, definePart, isEnding, type Submission, type WorkflowContext } from "../parts.js";
import { describeChanges, describeTree } from "../tree/describe.js";
import { type Allowed, type Review, reviewProblems, reviewSchema } from "./review.js";

const reviewerSettings = z.strictObject({
  compromises: z
    .int()
    .min(0)
    .max(100)
    .default(0)
    .describe("Attempts after the strict ones, in which it may accept a labelled compromise"),
  fixes: z.boolean().default(false).describe("Whether it may suggest fixes, beside the facts"),
  diffCharacters: z.int().min(500).default(16_000).describe("Of the diff, where no other check shows it"),
});
type ReviewerSettings = z.output<typeof reviewerSettings>;

const CHARACTERS = { objective: 24_000, report: 4000, study: 12_000, findings: 4000, tree: 6000 };

const prompt = (name: string, values?: Record<string, string>): string =>
  fillPrompt(`harness/prompts/workflow/${name}.md`, values);

function withCriteria(item: Item): Item {
  if (item.criteria.length > 0) return item;
  return { ...item, criteria: criteriaOf(item.id, ["All that this item asks for is done."]) };
}

function questionText(item: Item, report: string, allowed: Allowed): string {
  const isStudy = item.kind === "study";
  const rules = [allowed.fixes ? "fixes" : "facts", allowed.compromise && "compromise", allowed.advice && "advice"];
  return prompt("review", {
    item: describeItem({ ...item, objective: clip(item.objective, CHARACTERS.objective) }),
    report: clip(report.trim(), isStudy ? CHARACTERS.study : CHARACTERS.report) || "(none)",
    basis: prompt(isStudy ? "review-study" : "review-change"),
    ids: item.criteria.map(({ id }) => id).join(", "),
    rules: rules
      .filter(Boolean)
      .map((rule) => prompt(`review-${rule}`))
      .join(" "),
  });
}

async function evidenceOf(
  { item, changes, earlier }: Submission,
  context: WorkflowContext,
  characters: number,
): Promise<Part[]> {
  const { sandbox } = context.workspace;
  const shown = earlier.flatMap(({ check, result, findings, evidence = [] }) => {
    const found = clip(findings.map((finding) => `\n- ${finding}`).join(""), CHARACTERS.findings);
    return [
      ...textParts(`The harness's ${check} check ${result === "pass" ? "passed" : "failed"}.${found}`),
      ...evidence,
    ];
  });
  if (item.kind === "study") shown.push(...textParts(`The project:\n${await describeTree(sandbox, CHARACTERS.tree)}`));
  if (earlier.some(({ check, evidence }) => check === "evidence" && evidence?.length)) return shown;
  if (changes.paths.length === 0) return [...shown, ...textParts("No file was changed.")];
  return [...shown, ...textParts(`The changes:\n${await describeChanges(sandbox, changes, characters)}`)];
}

function findingsIn({ criteria }: Review, item: Item): string[] {
  return item.criteria.flatMap(({ id, text }) => {
    const { verdict, facts, fix } = criteria.find((one) => one.id === id) as Review["criteria"][number];
    const suggestion = fix ? `\n  Suggested fix: ${fix}` : "";
    return verdict === "PASS" ? [] : [`${id} ${verdict}: ${text}\n  ${facts}${suggestion}`];
  });
}

/**
 * Reuses the last findings if the same work fails the same criteria. A model rewords them each time, which would hide
 * from the loop that it is stuck.
 */
function reuseRepeatedFindings(
  findings: string[],
  { item, report, changes }: Submission,
  context: WorkflowContext,
): string[] {
  const last = context.progress().current?.attempts.at(-1);
  if (last?.tree !== changes.after.id || (item.kind === "study" && last.report !== report)) return findings;
  const headings = (some: readonly string[]): string => some.map((finding) => finding.split("\n")[0]).join("\n");
  return last.judgements.find((before) => headings(before.findings) === headings(findings))?.findings ?? findings;
}

function reviewer(settings: ReviewerSettings, appliesTo: (item: Item) => boolean): Check {
  return {
    roles: ["reviewer"],
    extraAttempts: settings.compromises,
    appliesTo,
    async judge(submission, context) {
      const item = withCriteria(submission.item);
      const ids = item.criteria.map(({ id }) => id);
      const earlierPassed = submission.earlier.every(({ result }) => result === "pass");
      const agenda = context.components.agenda as { kind: string } | undefined;
      const isTask = agenda?.kind === "architect" && item.kind !== "final";
      // An architect's task is a list of changes. A small model will pass one of which none was made.
      if (isTask && submission.changes.paths.length === 0)
        return { result: "rework", findings: ["No file was changed."] };
      const allowed = {
        fixes: settings.fixes,
        compromise: settings.compromises > 0 && submission.lenient && earlierPassed,
        // Only the architect reads advice.
        advice: isTask,
      };
      const answer = await context.ask("reviewer", {
        name: "review",
        text: questionText(item, submission.report, allowed),
        aside: await evidenceOf(submission, context, settings.diffCharacters),
        schema: reviewSchema(ids, allowed),
        problems: (review) => reviewProblems(review, ids, allowed),
        kept: ({ criteria, verdict, compromise }) => ({ criteria, verdict, ...(allowed.compromise && { compromise }) }),
      });
      if (isEnding(answer)) return answer;
      const { criteria, verdict, compromise, advice } = answer.value;
      const findings = findingsIn(answer.value, item);
      if (verdict === "PASS") {
        const unmet = criteria
          .filter(({ verdict }) => verdict !== "PASS")
          .map(({ id }) => id)
          .join(", ");
        const label = allowed.compromise && compromise && `${compromise}${unmet && ` (not met: ${unmet})`}`;
        const kept = { ...(label && { compromise: label }), ...(allowed.advice && advice && { advice }) };
        return { result: "pass", findings: [], ...kept };
      }
      // Failing evidence means rework whatever the reviewer says, and is often why it cannot tell.
      if (earlierPassed && criteria.some(({ verdict }) => verdict === "BLOCKED")) return { result: "hold", findings };
      return { result: "rework", findings: reuseRepeatedFindings(findings, submission, context) };
    },
  };
}

/** A model judges each item on its criteria, from what the checks before it gathered. */
export const reviewerCheck = definePart(reviewerSettings, (settings) =>
  reviewer(settings, ({ kind }) => kind !== "final"),
);

/** The same reviewer judges the whole, once the agenda is done. */
export const finalReviewCheck = definePart(reviewerSettings, (settings) =>
  reviewer(settings, ({ kind }) => kind === "final"),
);
