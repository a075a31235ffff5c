import { fillPrompt } from "../../lib/package-files.js";
import { clip } from "../../lib/text/clip.js";
import type { HarnessContent } from "../config/harness.js";
import type { StopReason } from "../loop/events.js";
import { assembleWorkflow, type Workflow } from "./config/assemble.js";
import { type LoopContext, openContext } from "./context.js";
import { describeItem, type Item } from "./items/item.js";
import { type Current, findingsOf } from "./items/progress.js";
import { closedOf, FINAL_ID, finalItem, itemStatusOf, unfinishedReport } from "./items/status.js";
import { type Check, isEnding, type Verdict, type WorkflowEnding } from "./parts.js";
import { limitEnding, refusalEnding } from "./roles/ask.js";
import type { WorkflowParts } from "./roles/role-agent.js";
import { changesBetween, takeSnapshot } from "./tree/snapshot.js";

interface Run extends Pick<WorkflowParts, "host" | "meter"> {
  workflow: Workflow;
  context: LoopContext;
}

const FINDINGS_CHARACTERS = 12_000;

const bulleted = (lines: readonly string[]): string =>
  clip(lines.map((line) => `- ${line}`).join("\n"), FINDINGS_CHARACTERS);

function checksOf({ checks }: Workflow, item: Item): [string, Check][] {
  return [...checks].filter(([, check]) => check.appliesTo?.(item) ?? true);
}

/** The worker's turn. However it ends, the checks judge what it left, unless the run's own budget is spent. */
async function submit({ workflow, context, meter }: Run, current: Current): Promise<WorkflowEnding | null> {
  const { item, attempts } = current;
  const findings = attempts.length > 0 ? findingsOf(attempts.at(-1)) : current.earlier;
  let report = "";
  if (item.kind !== "final" || findings.length > 0 || item.revision > 1) {
    const brief = item.kind === "final" ? describeItem(item) : await workflow.agenda.brief(item, context);
    const rework = fillPrompt("harness/prompts/workflow/rework.md", { findings: bulleted(findings) });
    const afterTurn = await workflow.agenda.watch?.(context);
    const turn = context.work(findings.length > 0 ? `${brief}\n\n${rework}` : brief);
    const { text, stopReason } = await turn.catch(async (error: unknown) => {
      // Cleaning up can fail too if the sandbox is dead. Report the first error, not that one.
      await afterTurn?.().catch(() => {});
      throw error;
    });
    await afterTurn?.();
    if (stopReason === "refusal") return refusalEnding(workflow.agenda.doer);
    const limit = stopReason !== "done" && limitEnding(meter);
    if (limit) return limit;
    report = stopReason === "done" ? text : unfinishedReport(stopReason);
  }
  context.record({ kind: "submitted", report });
  return null;
}

/**
 * Runs every check. None can overrule another. After a hold the work stays submitted, and is judged again on resume.
 */
async function judge(
  { workflow, context }: Run,
  { item, start, attempts }: Current,
  report: string,
): Promise<WorkflowEnding | null> {
  const interruption = await workflow.agenda.interrupt?.(item, context);
  if (interruption?.ending === "question") context.record({ kind: "returned" });
  if (interruption) return interruption;
  const changes = changesBetween(start, await takeSnapshot(context.workspace.sandbox));
  const attempt = attempts.length + 1;
  const earlier: Verdict[] = [];
  for (const [name, check] of checksOf(workflow, item)) {
    const lenient = attempt > workflow.attempts;
    const verdict = await check.judge({ item, attempt, lenient, report, changes, earlier }, context);
    if (isEnding(verdict)) return verdict;
    const { result, findings, compromise } = verdict;
    const heading = `${item.id}, attempt ${attempt}: ${compromise ? `pass, with a compromise: ${compromise}` : result}`;
    context.report(name, result === "pass", [heading, bulleted(findings)].join("\n").trim());
    if (result === "hold") return { ending: "hold", why: `${item.id} could not be judged:\n${bulleted(findings)}` };
    earlier.push({ ...verdict, check: name });
  }
  const judgements = earlier.map(({ evidence: _evidence, ...judgement }) => judgement);
  context.record({ kind: "judged", attempt: { report, tree: changes.after.id, judgements } });
  return null;
}

/**
 * Works on the current item until it is closed. Each pass reads the progress again, so a run can resume at any point.
 */
async function workUntilClosed(run: Run): Promise<WorkflowEnding | null> {
  const { workflow, context, host } = run;
  for (;;) {
    const current = context.progress().current as Current;
    const { item, submitted } = current;
    const extra = Math.max(0, ...checksOf(workflow, item).map(([, check]) => check.extraAttempts ?? 0));
    const status = itemStatusOf(current, workflow.attempts + extra);
    if (status === "open") {
      const ending = await (submitted === null ? submit(run, current) : judge(run, current, submitted));
      if (ending) return ending;
      continue;
    }
    const { paths } = changesBetween(current.start, await takeSnapshot(context.workspace.sandbox));
    const closed = closedOf(current, status === "passed", paths);
    if (closed.outcome === "failed" && (item.kind === "final" || workflow.agenda.afterFailure === "hold")) {
      const cause = status === "stuck" ? "met the same findings twice with no file changed" : "used up its attempts";
      return { ending: "hold", why: `${item.id} ${cause}:\n${bulleted(closed.remarks)}` };
    }
    if (item.kind !== "final") await workflow.agenda.close?.(closed, context);
    if (closed.outcome !== "failed") await host.commit(closed);
    context.record({ kind: "closed", closed });
    return null;
  }
}

/**
 * Takes the agenda's next item. When the agenda is done, takes the final review's item if there is anything to review.
 */
async function takeNextItem({ workflow, context }: Run): Promise<WorkflowEnding | null> {
  const { closed, start } = context.progress();
  if (closed.at(-1)?.item.id === FINAL_ID) return { ending: "done", why: "The final review passed." };
  const next = await workflow.agenda.next(context);
  if (!isEnding(next)) {
    context.record({ kind: "taken", item: next, tree: await takeSnapshot(context.workspace.sandbox) });
    return null;
  }
  if (next.ending !== "done" || !workflow.checks.has("final-review") || closed.length === 0 || !start) return next;
  context.record({ kind: "taken", item: finalItem(context.prompt, context.progress()), tree: start });
  return null;
}

/** The workflow loop: take an item, have it worked on, check it, and feed findings back a bounded number of times. */
export async function runWorkflow(harness: HarnessContent, parts: WorkflowParts): Promise<WorkflowEnding> {
  const { host, meter } = parts;
  const workflow = assembleWorkflow(harness);
  const context = openContext(harness, workflow, parts);
  const run = { workflow, context, host, meter };
  const refusal = await workflow.agenda.open?.(context);
  if (refusal) return refusal;
  if (!context.progress().start) context.record({ kind: "begun", tree: await takeSnapshot(parts.workspace.sandbox) });
  for (const [name, briefing] of workflow.briefs) {
    if (name in context.progress().briefs) continue;
    const brief = await briefing.prepare(context);
    if (isEnding(brief)) return brief;
    context.record({ kind: "brief", name, brief });
  }
  for (let items = 0; items < host.maxItems; items++) {
    const ending = (context.progress().current ? null : await takeNextItem(run)) ?? (await workUntilClosed(run));
    if (ending) return ending;
  }
  return { ending: "limit", limit: "item_limit", why: "This run has closed as many items as it may." };
}

export function stopReasonOf(ending: WorkflowEnding): StopReason {
  if (ending.ending === "limit") return ending.limit;
  return ending.refused ? "refusal" : ending.ending;
}
