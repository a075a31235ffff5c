import { posix } from "node:path";
import { ANY_FILE } from "./effects.js";

const CODE =
  /\.(py[xi]?|[cm]?[jt]sx?|go|rs|java|kt|scala|rb|php|c|cc|cpp|cxx|h|hpp|cs|swift|sh|pl|lua|r|jl|ml|hs|exs?|sql|vue)$/i;
const TEST_NAME = /^(test_.*|tests?\.\w+|conftest\.py|.*[._-](test|spec)s?\.\w+|.*[a-z]Tests?\.\w+)$/;
const TEST_FOLDER = /(^|\/)(tests?|__tests__|spec)\//;
/** Frameworks keep their product in a folder named for testing. */
const TEST_LIBRARY = /(^|\/)django\/test\//;
const SCRATCH_NAME = /(^|[/_.-])(repro\w*|debug|verify|check|apply|fix|patch|update|modify|te?mp|scratch|demo)[/_.\d-]/;

export function isCode(path: string): boolean {
  return path === ANY_FILE || CODE.test(path);
}

export function hasTestName(path: string): boolean {
  return TEST_NAME.test(posix.basename(path));
}

export function isTestFile(path: string): boolean {
  return isCode(path) && (hasTestName(path) || (TEST_FOLDER.test(path) && !TEST_LIBRARY.test(path)));
}

export function isTestFolder(path: string): boolean {
  return /(^|\/)(tests?|__tests__|spec)(\/\*?)?$/.test(path);
}

/** For a file that the agent made: whether its name or place says that it is no part of the answer. */
export function looksLikeScratch(path: string): boolean {
  return SCRATCH_NAME.test(path);
}
