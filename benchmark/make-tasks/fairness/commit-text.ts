import { diffLines } from "diff";
import type { FileEntry } from "../../../lib/files/tree.js";
import { isProse } from "../paths.js";
import { hasPhrase, isCode, readSource, type SourceText, type Span } from "./source-text.js";

/** A file that the commit adds or edits. */
export interface EditedFile {
  before: SourceText;
  after: SourceText;
  /** The runs of lines that are new in `after`. Each has the lines that it replaced. */
  added: (Span & { replaced: string })[];
}

/** What the fairness checks read of a commit. */
export interface CommitText {
  source: EditedFile[];
  tests: EditedFile[];
  prose: EditedFile[];
  /** The parent's source or test files in which the text occurs, comments and strings included. */
  parentFilesWith(text: string, kind: "source" | "tests"): SourceText[];
}

/** A larger file is generated or is data. */
const MAX_FILE_BYTES = 2 ** 20;
/** A file with a longer line is minified, and the patterns would be slow on it. */
const LONG_LINE = /^.{5000}/m;
const MAX_EDITED_LINES = 5000;

const bufferOf = ({ bytes }: FileEntry): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
const isText = (file: FileEntry): boolean =>
  file.kind === "file" &&
  file.bytes.length <= MAX_FILE_BYTES &&
  !file.bytes.includes(0) &&
  !LONG_LINE.test(bufferOf(file).toString("latin1"));
const sourceOf = (file: FileEntry): SourceText =>
  readSource(file.path, bufferOf(file).toString().replaceAll("\r\n", "\n"));

function editOf(before: SourceText, after: SourceText): EditedFile {
  const parts = diffLines(before.text, after.text, { maxEditLength: MAX_EDITED_LINES });
  if (!parts) return { before, after, added: [{ start: 0, end: after.text.length, text: after.text, replaced: "" }] };
  const added: EditedFile["added"] = [];
  let start = 0;
  for (const [index, part] of parts.entries()) {
    if (part.removed) continue;
    const previous = parts[index - 1];
    const end = start + part.value.length;
    if (part.added) added.push({ start, end, text: part.value, replaced: previous?.removed ? previous.value : "" });
    start = end;
  }
  return { before, after, added };
}

export function readCommit(
  parent: readonly FileEntry[],
  changed: readonly FileEntry[],
  isTest: (path: string) => boolean,
): CommitText {
  const old = new Map(parent.filter(isText).map((file) => [file.path, file]));
  const read = new Map<FileEntry, SourceText>();
  const readOnce = (file: FileEntry): SourceText => {
    const source = read.get(file) ?? sourceOf(file);
    read.set(file, source);
    return source;
  };
  const edits = changed.filter(isText).map((file) => {
    const before = old.get(file.path);
    return editOf(before ? readOnce(before) : readSource(file.path, ""), sourceOf(file));
  });
  const kindOf = (path: string): string => {
    if (isTest(path)) return "tests";
    if (isProse(path)) return "prose";
    return isCode(path) ? "source" : "other";
  };
  const editsOf = (kind: string): EditedFile[] => edits.filter(({ after }) => kindOf(after.path) === kind);
  return {
    source: editsOf("source"),
    tests: editsOf("tests"),
    prose: editsOf("prose"),
    parentFilesWith: (text, kind) =>
      [...old.values()].filter((file) => kindOf(file.path) === kind && bufferOf(file).includes(text)).map(readOnce),
  };
}

export function isAdded({ added }: EditedFile, { start, end }: Pick<Span, "start" | "end">): boolean {
  return added.some((run) => run.start < end && start < run.end);
}

/** The new lines of these files, without comments and the content of strings. */
export function addedCode(files: readonly EditedFile[]): string {
  return files.flatMap(({ after, added }) => added.map(({ start, end }) => after.code.slice(start, end))).join("\n");
}

export function addedStrings(files: readonly EditedFile[]): string[] {
  return [
    ...new Set(files.flatMap((file) => file.after.strings.filter((one) => isAdded(file, one)).map(({ text }) => text))),
  ];
}

/** Whether the parent has this name or phrase in its code or strings. A comment does not count. */
export function parentHas(commit: CommitText, phrase: string, kinds: readonly ("source" | "tests")[]): boolean {
  return kinds
    .flatMap((kind) => commit.parentFilesWith(phrase, kind))
    .some(({ code, strings }) => hasPhrase(code, phrase) || strings.some(({ text }) => hasPhrase(text, phrase)));
}
