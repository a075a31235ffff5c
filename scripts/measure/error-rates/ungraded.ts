import { compareArms } from "../../../analysis/compare/compare.js";
import { judgeGate } from "../../../analysis/gate/gate.js";
import type { TrialRow } from "../../../analysis/rows.js";
import { seededRandom, shuffled } from "../../../lib/random.js";
import type { Submission } from "./splits.js";
import { ARMS, averageOver } from "./trials.js";

/** Which of an arm's trials lose their grade. */
export const LOSSES = {
  failures: (row: TrialRow): boolean => row.passed === false,
  passes: (row: TrialRow): boolean => row.passed === true,
  "any trials": (): boolean => true,
};

export interface Loss {
  arm: keyof typeof ARMS;
  of: keyof typeof LOSSES;
  /** Of the arm's trials. */
  share: number;
  /** For each submission. */
  draws: number;
}

type Rate = "better" | "worse" | "accept" | "reject" | "differsLeftOut" | "acceptLeftOut";

const REPEATS = 2;

/**
 * Deals each task's real graded trials into two arms that differ only by luck, and takes the grade from some of one
 * arm's. The rates that end in `LeftOut` are those of the first count alone.
 */
export function ungradedRates(submissions: Submission[], { arm, of, share, draws }: Loss): Record<Rate, number> {
  const random = seededRandom("ungraded", arm, of, share);
  const graded = submissions.map((tasks) =>
    tasks.map((trials) => trials.filter((row) => row.passed !== null)).filter((trials) => trials.length >= 2 * REPEATS),
  );
  // A submission needs enough trials of the kind for any deal to have that many to lose.
  const able = graded.filter((tasks) => tasks.flat().filter(LOSSES[of]).length >= 1.5 * share * tasks.flat().length);
  return averageOver(able.length * draws, (at) => {
    const dealt = (able[at % able.length] ?? []).flatMap((trials) =>
      shuffled(trials, random)
        .slice(0, 2 * REPEATS)
        .map((row, place) => ({
          ...row,
          repeat: Math.floor(place / 2) + 1,
          harness: place % 2 ? ARMS.treatment : ARMS.control,
        })),
    );
    const own = dealt.filter((row) => row.harness === ARMS[arm]);
    const lost = new Set(shuffled(own.filter(LOSSES[of]), random).slice(0, Math.round(share * own.length)));
    const rows = dealt.map((row) => (lost.has(row) ? { ...row, passed: null } : row));
    const { verdict, effect } = compareArms(rows, ARMS);
    const { decision, policy } = judgeGate(rows, ARMS);
    return {
      better: verdict === "better",
      worse: verdict === "worse",
      accept: decision === "accept",
      reject: decision === "reject",
      differsLeftOut: effect.low > 0 || effect.high < 0,
      acceptLeftOut: effect.low >= -policy.margin && effect.high >= 0,
    };
  });
}
