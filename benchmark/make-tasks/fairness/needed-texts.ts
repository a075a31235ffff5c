import { addedStrings, type CommitText, type EditedFile, isAdded, parentHas } from "./commit-text.js";
import { hasPhrase, isCode, oneLine, readSource } from "./source-text.js";

export interface NeededText {
  /** The string as the source has it, with its placeholders. */
  text: string;
  /** The parts of it that the tests look for. */
  phrases: string[];
}

export interface ChangedExpectation {
  path: string;
  was: string;
  /** Null if the line is removed. */
  now: string | null;
}

const PLACEHOLDER = /[$#]?\{[^{}]*\}|%(?:\(\w+\))?[-+#.\d]*[a-zA-Z]|\\[nrt]|\n/;
const SHORTEST_VALUE = 3;
/** Words that a message and a test can share by chance are shorter than this. */
const SHORTEST_PHRASE = 10;
const IMPORT_BEFORE = /(\bfrom|\bimport|\brequire)[ (]*$/;
const LAST_PLAIN_VALUE = /-?\b(\d[\d.]*|[tT]rue|[fF]alse)(?=\W*$)/;
/** An assertion, or a row of a table of cases. */
const EXPECTATION = /assert|expect|want|equal|\bt\.is|^[[({"'].*[:,] \S|^(out|output|result):/i;
const NO_EXPECTATION = /^(@|#|\/\/|(import|from|it|test|describe)\b)/;

/** Tests often match a message with a regular expression. */
const unescaped = (text: string): string => text.replace(/\\[nrt]/g, " ").replace(/\\(\W)/g, "$1");

/** The runs of two or more of the piece's words that the test's string has too. */
function sharedPhrases(piece: string, expected: string): string[] {
  const words = [...piece.matchAll(/[\p{L}\p{N}_]+/gu)];
  const phraseOf = (first: number, last: number): string =>
    piece.slice(words[first]?.index, (words[last]?.index ?? 0) + (words[last]?.[0].length ?? 0));
  const phrases: string[] = [];
  for (let first = 0; first < words.length - 1; first++) {
    let last = first;
    while (last + 1 < words.length && hasPhrase(expected, phraseOf(first, last + 1))) last++;
    if (last > first) phrases.push(phraseOf(first, last));
    first = last;
  }
  return phrases.filter((phrase) => phrase.length >= SHORTEST_PHRASE);
}

function overlap(text: string, expected: string): string[] {
  const pieces = text.split(PLACEHOLDER).map((piece) => oneLine(unescaped(piece)));
  return pieces
    .filter((piece) => piece.length >= SHORTEST_VALUE && /\p{L}/u.test(piece))
    .flatMap((piece) => {
      if (hasPhrase(expected, piece)) return [piece];
      const isWithin = expected.length > SHORTEST_VALUE && hasPhrase(piece, expected);
      return isWithin ? [expected] : sharedPhrases(piece, expected);
    });
}

/** The change's new messages and values that the new tests spell out. */
export function neededTexts(commit: CommitText): NeededText[] {
  const titles = commit.tests.flatMap(({ after }) =>
    after.strings.filter(({ start }) =>
      /\b(it|test|describe|Run)\(\s*$/.test(after.code.slice(Math.max(0, start - 20), start)),
    ),
  );
  const expected = addedStrings(commit.tests)
    .filter((text) => !titles.some((title) => title.text === text))
    .map((text) => oneLine(unescaped(text)));
  const written = commit.source.flatMap((file) =>
    file.after.strings
      .filter((one) => isAdded(file, one) && file.after.text[one.start] !== "/")
      .filter(({ start }) => !IMPORT_BEFORE.test(file.after.code.slice(Math.max(0, start - 12), start)))
      .map(({ text }) => text),
  );
  const isInParent = (phrase: string): boolean =>
    commit.source.some(({ before }) =>
      before.strings.some(({ text }) => hasPhrase(oneLine(unescaped(text)), phrase)),
    ) || (phrase.includes(" ") ? parentHas(commit, phrase, ["source", "tests"]) : parentHas(commit, phrase, ["tests"]));
  return [...new Set(written)]
    .map((text) => {
      const shared = new Set(expected.flatMap((one) => overlap(text, one)));
      return { text, phrases: [...shared].filter((phrase) => !isInParent(phrase)) };
    })
    .filter(({ phrases }) => phrases.length > 0);
}

function withoutLastValue(path: string, line: string): string {
  const lastString = readSource(path, line).strings.at(-1);
  const stringEnd = lastString?.end ?? 0;
  const tail = line.slice(stringEnd);
  if (LAST_PLAIN_VALUE.test(tail)) return line.slice(0, stringEnd) + tail.replace(LAST_PLAIN_VALUE, "?");
  return lastString ? `${line.slice(0, lastString.start)}?${tail}` : line;
}

function changedIn({ after, added }: EditedFile): ChangedExpectation[] {
  const { path } = after;
  const linesOf = (text: string): string[] => text.split("\n").map((line) => line.trim());
  const sameQuotes = (line: string): string => line.replaceAll("'", '"');
  const kept = new Set(linesOf(after.text).map(sameQuotes));
  const changes: ChangedExpectation[] = [];
  for (const { text, replaced } of added) {
    const gone = linesOf(replaced).filter((line) => !kept.has(sameQuotes(line)));
    for (const was of gone.filter((line) => EXPECTATION.test(line) && !NO_EXPECTATION.test(line))) {
      const shape = withoutLastValue(path, was);
      const now = linesOf(text).find((line) => withoutLastValue(path, line) === shape);
      if (now) changes.push({ path, was, now });
    }
  }
  return changes;
}

/** A name that leaves both the source and a test's list, such as a list of what may be imported or must be exported. */
function removedFromList({ before, after }: EditedFile, source: readonly EditedFile[]): ChangedExpectation[] {
  const leavesSource = (name: string): boolean =>
    source.some((file) => hasPhrase(file.before.code, name) && !hasPhrase(file.after.code, name));
  return [...before.text.matchAll(/^[ \t]*(["']([\w.]+)["'],)$/gm)]
    .filter(([, line = "", name = ""]) => !after.text.includes(line) && leavesSource(name))
    .map(([, was = ""]) => ({ path: after.path, was, now: null }));
}

/**
 * The lines of existing tests in which only the last value changes, or that leave a list. The agent sees the old line,
 * which says the opposite of what the hidden test wants.
 */
export function changedExpectations({ source, tests }: CommitText): ChangedExpectation[] {
  return tests
    .filter(({ after }) => isCode(after.path))
    .flatMap((file) => [...changedIn(file), ...removedFromList(file, source)]);
}
