import { guessTestCommand, pathsImported, pathsMentioned } from "./layout.js";
import type { Move, State } from "./state.js";
import { readTestResult } from "./test-result.js";
import { type Call, callFailed, listCall, readCall, readContent, readListing, testCall } from "./toolbox.js";

/**
 * Timeouts in seconds, tried in order. The first that the unmutated tests meet shows their speed without reading a
 * clock.
 */
const TIMEOUTS = [1, 4, 12] as const;
const MUTANT_ALLOWANCE = 1.5;
const MAX_FILES = 24;

function testsWithin(state: State, seconds: number): Call | null {
  const command = state.tools.has("run_tests") ? null : guessTestCommand(state.instruction ?? "", state.files);
  return testCall(state.tools, command, seconds);
}

/** Tests that overran every timeout are assumed to hang, so a fixed program should meet the shortest. */
export function mutantTestCall(state: State): Call | null {
  return testsWithin(state, (TIMEOUTS[state.overruns] ?? TIMEOUTS[0]) * MUTANT_ALLOWANCE);
}

/** Runs the tests on the program as it stands, and then lists the files if that is still to do. */
export function lookAround(state: State): Move | null {
  const seconds = TIMEOUTS[state.overruns] ?? TIMEOUTS[1];
  const test = state.testResult === null ? testsWithin(state, seconds) : null;
  const list = state.listing === null ? listCall(state.tools) : null;
  if (test === null && list === null) return null;
  return {
    text: test === null ? "Listing the files." : "Running the tests.",
    calls: [test, list].filter((call) => call !== null),
    learn(resultOf) {
      const listed = list === null ? state : { ...state, listing: readListing(resultOf(list) ?? "") };
      if (test === null) return listed;
      const testResult = readTestResult(resultOf(test) ?? "");
      if (testResult.status !== "hung") return { ...listed, testResult };
      const overruns = state.overruns + 1;
      return { ...listed, overruns, testResult: overruns < TIMEOUTS.length ? null : testResult };
    },
  };
}

function unreadPaths(state: State): string[] {
  const listed = [...(state.listing?.keys() ?? [])];
  const traced = state.testResult?.frames.map(({ path }) => path) ?? [];
  const imported = [...state.files].flatMap(([path, text]) => pathsImported(path, text));
  const leads = [...pathsMentioned([state.instruction, ...traced].join("\n")), ...imported];
  const isComplete = listed.length > 0 && listed.length <= MAX_FILES;
  // In a large project, files that are named or imported come first. The listing only fills the room that is left.
  const likely = isComplete ? listed : leads.filter((path) => listed.length === 0 || listed.includes(path));
  const unread = (paths: string[]): string[] => [...new Set(paths)].filter((path) => !state.asked.has(path));
  return (unread(likely).length > 0 ? unread(likely) : unread(listed)).slice(
    0,
    Math.max(0, MAX_FILES - state.asked.size),
  );
}

export function readFiles(state: State): Move | null {
  const reads = unreadPaths(state).flatMap((path) => {
    const call = readCall(state.tools, path);
    return call === null ? [] : [{ path, call }];
  });
  if (reads.length === 0) return null;
  return {
    text: `Reading ${reads.map(({ path }) => path).join(", ")}.`,
    calls: reads.map(({ call }) => call),
    learn(resultOf) {
      const asked = new Set(state.asked);
      const files = new Map(state.files);
      const partial = new Set(state.partial);
      for (const { path, call } of reads) {
        asked.add(path);
        if (callFailed(call, resultOf(call))) continue;
        const { text, whole } = readContent(call, resultOf(call) ?? "", state.listing?.get(path) ?? null);
        files.set(path, text);
        if (!whole) partial.add(path);
      }
      return { ...state, asked, files, partial };
    },
  };
}
