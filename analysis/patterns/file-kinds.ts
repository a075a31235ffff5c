import { posix } from "node:path";
import { ANY_FILE, type Edit, edit } from "./effects.js";

const CODE =
  /\.(py[xi]?|[cm]?[jt]sx?|go|rs|java|kt|scala|rb|php|c|cc|cpp|cxx|h|hpp|cs|swift|sh|pl|lua|r|jl|ml|hs|exs?|sql|vue)$/i;
const TEST_NAME = /^(test_.*|tests?\.\w+|conftest\.py|.*[._-](test|spec)s?\.\w+|.*[a-z]Tests?\.\w+)$/;
const TEST_FOLDER = /(^|\/)(tests?|__tests__|spec)\//;
/** Frameworks keep their product in a folder named for testing. */
const TEST_LIBRARY = /(^|\/)django\/test\//;
const SCRATCH_NAME = /(^|[/_.-])(repro\w*|debug|verify|check|apply|fix|patch|update|modify|te?mp|scratch|demo)[/_.\d-]/;
const WRITES_FILES = /\bopen\([^\n]*["'](?:[wa]|r\+)[bt+]?["']|\.write_text\(|\bwriteFile(Sync)?\(|inplace\s*=\s*True/;
const READS_FILES = /\.read(lines|_text)?\(|\breadFile(Sync)?\(|\bfileinput\b|\bfor \w+ in f\b/;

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

/** The edits of a program that reads source files and writes them back, which is how shell-only agents often edit. */
export function editsByProgram(code: string): Edit[] {
  if (!WRITES_FILES.test(code) || !READS_FILES.test(code)) return [];
  const named = [...code.matchAll(/(?:[=(,[]|^)\s*["']([\w./-]+\.\w+)["']/gm)].flatMap((match) => match[1] ?? []);
  return [...new Set(named.filter(isCode))].map((path) => edit(path, "change", code));
}
