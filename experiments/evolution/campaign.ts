import type { Comparison } from "../../analysis/compare/compare.js";
import type { Confirmation, Objective, Position } from "../../analysis/evolution.js";
import type { GateFinding } from "../../analysis/gate/gate.js";
import type { TrialRow } from "../../analysis/rows.js";

/** A candidate, as the search sees it. */
export interface Version {
  id: string;
  /** The components in which it differs from the original harness. */
  components: string[];
}

export type Measured = Pick<Comparison, "tasks" | "passRate" | "tokens" | "cost" | "latency" | "toolCalls">;

export interface Screened extends Version {
  round: number;
  /** A candidate's id, or null for the original. */
  parent: string | null;
  /** Against its parent, on the search tasks. Null if no pair of trials was graded. */
  search: Measured | null;
  /** Against the original, by way of its parents. Null if it was dropped. */
  position: Position | null;
}

/** What the original harness achieves when it may spend what the finalist spends. */
export interface SameTokens {
  ratio: number;
  /** With its limits raised by the ratio. Null if no trial of it met a limit, so that raising them changes nothing. */
  raisedLimits: Measured | null;
  /** An upper bound for retrying its failures. */
  retryPassRate: number;
}

export interface Verdict extends Confirmation {
  /** Which use of the holdout this was. */
  use: number;
  holdout: Measured;
  gate: Pick<GateFinding, "decision" | "findings">;
  /** Null if the finalist uses no more tokens than the original. */
  sameTokens: SameTokens | null;
}

/** All that a campaign has decided. It is saved after each decision, so that a resumed one never decides twice. */
export interface Campaign {
  rounds: { proposed: Version[]; screened: Screened[] | null }[];
  /** Set once the search is over, if it found one. `from` is the candidate that it was pruned from. */
  finalist?: Version & { from: string };
  verdict?: Verdict;
}

/** A harness that takes part in a stage: a candidate, the original (null), or the original with raised limits. */
export type Contender = Version | null | { raisedBy: number };

/** What a campaign needs done. The real one runs trials and writes candidates; a simulation can stand in for it. */
export interface CampaignRunner {
  objective: Objective;
  /** In random order. */
  searchTasks: readonly string[];
  holdoutTasks: readonly string[];
  searchRepeats: number;
  labelOf(contender: Contender): string;
  /** Each stage is a run of its own, with fresh trials. Throws a Halted if they cannot all be run. */
  trials(
    stage: string,
    contenders: readonly Contender[],
    tasks: readonly string[],
    repeats: number,
  ): Promise<TrialRow[]>;
  /** Proposes candidates from the parent's trials in a stage. */
  propose(parent: Version | null, stage: string): Promise<Version[]>;
  /** The version with only some of its components, or null if that is no valid harness. */
  derive(version: Version, components: string[]): Promise<Version | null>;
  remember(version: Version, comparison: Comparison, stage: string): Promise<void>;
  /** Records the use in the holdout's ledger, once, and returns its number. */
  useHoldout(finalist: Version): Promise<number>;
  save(): void;
}

/** The budget or the endpoint gave out. The campaign can be resumed. */
export class Halted extends Error {}

export function measured({ tasks, passRate, tokens, cost, latency, toolCalls }: Comparison): Measured {
  return { tasks, passRate, tokens, cost, latency, toolCalls };
}

export function screenedIn(campaign: Campaign): Screened[] {
  return campaign.rounds.flatMap(({ screened }) => screened ?? []);
}
