import { posix } from "node:path";
import { addedCode, addedStrings, type CommitText, type EditedFile, isAdded, parentHas } from "./commit-text.js";
import { type Definition, definitionsIn } from "./definitions.js";
import { hasPhrase, namesIn } from "./source-text.js";

export interface NeededDefinition extends Definition {
  path: string;
  /** Null if the definition itself is new. */
  newParameters: string[] | null;
}

const CONSTRUCTOR = /^(__init__|constructor|initialize)$/;
const ERROR_TYPE = /^[A-Z]\w*(Error|Exception|Warning)$/;

const escaped = (name: string): string => name.replaceAll("$", "\\$");
const matchesIn = (code: string, pattern: RegExp): string[] => [...code.matchAll(pattern)].map(([, name = ""]) => name);

/** The names that the new test code takes from outside the tests. A dotted string counts, as mocks name targets so. */
function namesUsed({ tests }: CommitText): Set<string> {
  const code = addedCode(tests);
  const whole = tests.map(({ after }) => after.code).join("\n");
  const bound = new Set([
    ...matchesIn(whole, /\b(?:def|class|function|func|fn|for|as) +([\w$]+)/g),
    ...matchesIn(whole, /(?:^[ \t]*|\b(?:const|let|var) )([\w$]+) :?= (?!require|await import)/gm),
  ]);
  const patched = addedStrings(tests).filter((text) => /^(\w+\.)+\w+$|^_\w+$/.test(text));
  return new Set([
    ...[...namesIn(code)].filter((name) => !bound.has(name)),
    ...matchesIn(code, /\.([\w$]+)/g),
    ...namesIn(patched.join(" ")),
  ]);
}

/** The names that the new test code passes by keyword or as keys. */
function keysUsed({ tests }: CommitText): Set<string> {
  return new Set(matchesIn(addedCode(tests), /(?:[(,{]|^)\s{0,40}([A-Za-z_$][\w$]*)(?:=(?![=>])|: )/gm));
}

function neededIn(commit: CommitText, file: EditedFile, used: Set<string>, keys: Set<string>): NeededDefinition[] {
  const { path } = file.after;
  const edited = definitionsIn(file.after, () => true).filter((definition) => isAdded(file, definition));
  return edited.flatMap((definition): NeededDefinition[] => {
    const { name, owner, parameters } = definition;
    const isUsed = used.has(CONSTRUCTOR.test(name) ? (owner ?? name) : name);
    const isLocal = owner === null && /\s/.test(file.after.code[definition.start] ?? "") && path.endsWith(".py");
    const earlier = definitionsIn(file.before, (one) => one === name).filter((one) => one.owner === owner);
    if (isLocal) return [];
    if (earlier.length > 0) {
      const newParameters = parameters.filter((one) => !earlier.some((old) => old.parameters.includes(one)));
      const hasGrown =
        newParameters.length > 0 && earlier.every((old) => old.parameters.every((one) => parameters.includes(one)));
      const isNeeded = newParameters.some((one) => keys.has(one)) || (isUsed && hasGrown);
      return isNeeded ? [{ ...definition, path, newParameters }] : [];
    }
    if (!isUsed || (name.startsWith("__") && !CONSTRUCTOR.test(name))) return [];
    // A method that overrides another has a name that the parent gives.
    const isKnown = (): boolean =>
      commit.parentFilesWith(name, "source").some((old) => definitionsIn(old, (one) => one === name).length > 0);
    if (owner !== null && !CONSTRUCTOR.test(name) && isKnown()) return [];
    return [{ ...definition, path, newParameters: null }];
  });
}

/** The definitions that the new tests use and that are new, or have new parameters. */
export function neededDefinitions(commit: CommitText): NeededDefinition[] {
  const used = namesUsed(commit);
  const keys = keysUsed(commit);
  return commit.source.flatMap((file) => neededIn(commit, file, used, keys));
}

/** The functions that the new tests call and whose code the change edits. */
export function editedAndCalled({ source, tests }: CommitText): string[] {
  const called = new Set(matchesIn(addedCode(tests), /([\w$]+)\(/g));
  return source.flatMap((file) => {
    const all = definitionsIn(file.after, () => true);
    const isEdited = ({ start }: Definition, index: number): boolean =>
      isAdded(file, { start, end: all[index + 1]?.start ?? file.after.text.length });
    return all.filter((one, index) => called.has(one.name) && isEdited(one, index)).map(({ name }) => name);
  });
}

/** The options, fields and attributes that the change introduces and the new tests use. */
export function neededFields(commit: CommitText): string[] {
  const source = addedCode(commit.source);
  const tests = addedCode(commit.tests);
  const imports = commit.source.flatMap(
    ({ after }) => after.code.match(/^([ \t]*(import|from|use) |.*require\().*/gm) ?? [],
  );
  const imported = namesIn(imports.join("\n"));
  const isIntroduced = (name: string): boolean => {
    const word = `${escaped(name)}(?![\\w$])`;
    const receivers = matchesIn(source, new RegExp(`([\\w$]*)[?)\\]]?\\.${word}(?!\\()`, "g"));
    const declared = new RegExp(
      `^\\s+(pub |readonly )?${word}(\\??:|,?$| +[=\\w*[])|[{,] ${word}( =|,| \\}|\\??:)`,
      "m",
    );
    return receivers.some((receiver) => !imported.has(receiver)) || declared.test(source);
  };
  const isInEditedSource = (name: string): boolean => commit.source.some(({ before }) => hasPhrase(before.code, name));
  // A key is new even if some other part of the project uses the same word.
  const keys = [...keysUsed(commit)].filter((name) => !isInEditedSource(name) && !parentHas(commit, name, ["tests"]));
  const members = matchesIn(tests, /(?:\.|::)([A-Za-z_$][\w$]*)/g).filter(
    (name) => !parentHas(commit, name, ["source", "tests"]),
  );
  const inSource = namesIn(source);
  return [...new Set([...keys, ...members])].filter((name) => inSource.has(name) && isIntroduced(name));
}

/** The types of error that both the change and the new tests name. */
export function neededErrors(commit: CommitText): string[] {
  const raised = addedCode(commit.source).replace(/^.*\b(except|catch|import)\b.*$/gm, "");
  const expected = namesIn(addedCode(commit.tests));
  return [...namesIn(raised)].filter((name) => ERROR_TYPE.test(name) && expected.has(name));
}

/** The new source files that the new tests load by name. */
export function neededFiles({ source, tests }: CommitText): string[] {
  const lines = tests.flatMap(({ added }) => added.flatMap(({ text }) => text.split("\n")));
  const loading = lines.filter((line) => /\b(import|from|require|use|include)\b/.test(line)).join("\n");
  const moduleName = (path: string): string => posix.parse(path.replace(/\/(index|__init__|mod)\.\w+$/, "")).name;
  return source
    .filter(({ before, after }) => before.text === "" && hasPhrase(loading, moduleName(after.path)))
    .map(({ after }) => after.path);
}
