import { countOf } from "../../../lib/collections.js";
import { whole } from "../../../lib/text/wording.js";
import type { TrialEvidence } from "../../../store/evidence.js";
import { harmless, harmlessDiff, harmlessLine, type Trimming } from "./harmless.js";

/** What a trial changed and how its hidden tests went, as plain text. */
export interface ShownEvidence {
  /** Empty if nothing changed, and null if that is unknown. */
  diff: string | null;
  /** How many files changed. */
  files: number;
  tests: { passed: number; failed: number };
  failedTests: { name: string; message: string | null }[];
  artifacts: string[];
  /** What is not shown whole, in sentences. */
  cuts: string[];
}

const MAX_LISTED = 100;
const MAX_MESSAGE_LENGTH = 2000;
/** A diff and a grader's output are what a trial's page is opened for, so they get more room than a step's text. */
const ROOM = 5;

export const withMoreRoom = (trimming: Trimming): Trimming => ({ ...trimming, characters: trimming.characters * ROOM });

export function shownEvidence(
  { diff, files, tests, artifacts, cuts }: TrialEvidence,
  trimming: Trimming,
): ShownEvidence {
  const failed = tests.filter(({ status }) => status === "failed");
  const roomy = withMoreRoom(trimming);
  const reasons = cuts.map(({ reason }) => harmless(reason, trimming));
  if (diff && diff.length > roomy.characters) {
    reasons.push(`Only the first ${whole(roomy.characters)} of the diff's ${whole(diff.length)} characters are shown.`);
  }
  if (failed.length > MAX_LISTED) reasons.push(`Only the first ${MAX_LISTED} failed tests are listed.`);
  return {
    diff: diff && harmlessDiff(diff, roomy),
    files: files.length,
    tests: { passed: countOf(tests, ({ status }) => status === "passed"), failed: failed.length },
    failedTests: failed.slice(0, MAX_LISTED).map(({ name, message }) => ({
      name: harmlessLine(name, trimming),
      message: message && harmless(message, { ...trimming, characters: MAX_MESSAGE_LENGTH }),
    })),
    artifacts: artifacts.slice(0, MAX_LISTED).map(({ path }) => harmlessLine(path, trimming)),
    cuts: reasons,
  };
}
