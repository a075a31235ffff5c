import type { Attempt } from "./attempt.js";
import type { Drop } from "./screen.js";
import type { Expectation } from "./scripts.js";

export interface Attempts {
  /** With the commit's change, and without it. Each has at least one. */
  after: readonly Attempt[];
  before: readonly Attempt[];
  /** With the change, and with the test files emptied. What still passes lies in the source, such as doctests. */
  inSource: Attempt | null;
}

function byExitCode({ after, before, inSource }: Attempts): Expectation | Drop {
  const broken = after.find(({ isRewarded }) => !isRewarded);
  if (broken) return failureAfter(broken);
  if (before.every(({ isRewarded }) => isRewarded)) {
    return { reason: "passes-before", detail: "Its tests pass without its change to the source." };
  }
  if (before.some(({ isRewarded }) => isRewarded)) {
    return { reason: "flaky", detail: "Without its change, the tests failed once and passed once." };
  }
  return { count: Math.max(0, (after[0]?.summary?.passed ?? 0) - (inSource?.summary?.passed ?? 0)) };
}

export function failureAfter({ summary, outputTail }: Attempt): Drop {
  return { reason: summary?.exitCode === 0 ? "unverifiable" : "fails-after", detail: outputTail };
}

/**
 * What to require of a solution. A test counts only if all runs agree on it. Tests in the source do not count, since a
 * right solution may bring other ones.
 */
export function expectationOf(attempts: Attempts): Expectation | Drop {
  const { after, before, inSource } = attempts;
  const [first] = after;
  const names = [...(first?.passed ?? [])].filter((name) => !inSource?.passed.has(name)).sort();
  const passing = names.filter((name) => after.every(({ passed }) => passed.has(name)));
  const failToPass = passing.filter((name) => !before.some(({ passed }) => passed.has(name)));
  const passToPass = passing.filter((name) => before.every(({ passed }) => passed.has(name)));
  if (failToPass.length > 0) return { failToPass, passToPass };
  if (!first || first.passed.size === 0) return byExitCode(attempts);

  if (names.some((name) => !before[0]?.passed.has(name))) {
    return { reason: "flaky", detail: "Two runs disagree on each test that its change seemed to fix." };
  }
  if (first.failed.size > 0) {
    const newlyFailing = [...first.failed].some((name) => !before[0]?.failed.has(name));
    const detail = `No test goes from failing to passing, and ${first.failed.size} fail with its change.`;
    return { reason: newlyFailing ? "fails-after" : "passes-before", detail: `${detail}\n${first.outputTail}` };
  }
  if (before.some(({ failed }) => failed.size > 0) || [...first.passed].some((name) => !before[0]?.passed.has(name))) {
    return { reason: "passes-before", detail: "Only tests inside its source go from failing to passing." };
  }
  // A part of the command that names no tests, such as a type check, may still tell the two apart.
  return byExitCode(attempts);
}
