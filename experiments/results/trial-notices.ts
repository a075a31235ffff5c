import type { TrialRow } from "../../analysis/rows.js";
import { isTampering } from "../../benchmark/grading/tampering.js";
import { groupBy } from "../../lib/collections.js";
import { clip } from "../../lib/text/clip.js";
import { listed, plural, whole } from "../../lib/text/wording.js";
import type { RunNotes } from "../../store/journal/records.js";
import { changedModelNotices } from "../run/endpoints.js";

function failureNotice(failed: readonly TrialRow[], why: string): string[] {
  const [first] = failed;
  if (!first) return [];
  const arms = Array.from(
    groupBy(failed, ({ harness }) => harness),
    ([harness, own]) => `${whole(own.length)} of ${harness}`,
  );
  const example = `On ${first.task}: ${clip(String(first.error), 300)}`;
  return [`${plural(failed.length, "trial")} failed ${why} (${listed(arms, 5)}). ${example}`];
}

function retriesNotice({ retries, repliesBoughtAgain = 0 }: RunNotes["retried"] = {}): string[] {
  if (!retries) return [];
  const bought = plural(repliesBoughtAgain, "reply was", "replies were");
  return [`The run made ${plural(retries, "retry", "retries")} of ungraded trials, in which ${bought} bought again.`];
}

/**
 * What a pass rate does not show: a model that changed, the trials that failed whatever their tests say, and the retries.
 * It is only for our own runs and their exports, since another tool's errors can mean anything.
 */
export function trialNotices(notes: RunNotes, rows: readonly TrialRow[]): string[] {
  const failed = rows.filter(({ passed, error }) => passed === false && error !== null);
  const tampered = failed.filter(({ error }) => isTampering(String(error)));
  const broken = failed.filter(({ error }) => !isTampering(String(error)));
  return [
    ...changedModelNotices(notes),
    ...failureNotice(tampered, "for tampering"),
    ...failureNotice(broken, "because the agent's work broke the sandbox or the grading"),
    ...retriesNotice(notes.retried),
  ];
}
