import type { Mutant } from "./mutations/mutants.js";
import type { Notes } from "./notes.js";
import type { Search } from "./search.js";
import type { TestResult } from "./test-result.js";
import type { Call, Listing, Toolbox } from "./toolbox.js";

/** What the repairer has seen of the workspace. All of it is discarded if the history cannot be replayed. */
export interface Knowledge {
  listing: Listing | null;
  /** Paths that it has tried to read. */
  asked: ReadonlySet<string>;
  files: ReadonlyMap<string, string>;
  /** Files that may have been cut short. */
  partial: ReadonlySet<string>;
  /** The test result for the current program. */
  testResult: TestResult | null;
  /** How many time-outs the unmutated tests have overrun. */
  overruns: number;
  search: Search | null;
  /** The best mutant so far, to be kept once the effort reaches `keepAt`. */
  leader: { mutant: Mutant; testResult: TestResult; keepAt: number } | null;
  /** A rejected mutant that is still in its file, and how often undoing it has failed. */
  stranded: { mutant: Mutant; failures: number } | null;
  kept: readonly Mutant[];
}

/** A value that is never changed: it follows from the seed, the tools and the history. */
export interface State extends Knowledge, Notes {
  seed: number;
  /** A factor on the initial effort limit. */
  persistence: number;
  tools: Toolbox;
  instruction: string | null;
  /** A factor on the weight of each mutant that has been tried. */
  discounts: ReadonlyMap<string, number>;
}

/** One reply, and what its results teach. A move without calls is a stop. */
export interface Move {
  text: string;
  calls: Call[];
  /** The state once the calls have run. `resultOf` is undefined for a call that got no result. */
  learn(resultOf: (call: Call) => string | undefined): State;
}

export function noKnowledge(): Knowledge {
  return {
    listing: null,
    asked: new Set(),
    files: new Map(),
    partial: new Set(),
    testResult: null,
    overruns: 0,
    search: null,
    leader: null,
    stranded: null,
    kept: [],
  };
}

export function initialState(seed: number, tools: Toolbox, persistence = 1): State {
  const notes: Notes = { effort: 0, effortLimit: null, rejected: [], stopped: false };
  return { ...noKnowledge(), ...notes, seed, persistence, tools, instruction: null, discounts: new Map() };
}

export function stop(state: State, text: string): Move {
  return { text, calls: [], learn: () => ({ ...state, stopped: true }) };
}
