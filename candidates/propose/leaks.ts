import type { Task } from "../../benchmark/task.js";
import type { HarnessContent } from "../../harness/config/harness.js";
import { bytesOf, sizeOf } from "../../lib/files/content.js";
import { entriesOf, textsIn } from "../edit/entries.js";

/** A shorter line, or one that many tasks share, is common code and no sign of copying. */
const MIN_QUOTE_LENGTH = 24;
const MAX_SHARING_TASKS = 2;
/** A name such as "7" or "api" is in too many innocent sentences. */
const MIN_NAME_LENGTH = 4;
/** A larger file is data for the tests. */
const MAX_TEST_BYTES = 8 * 2 ** 20;
const TEST_PATH = /(^|[/_.-])(tests?|spec)([/_.-]|$)/i;

const squeezed = (text: string): string => text.replace(/\s+/g, " ").trim();

function testLines({ files }: Task): Set<string> {
  const tests = [...files.tests(), ...files.workspace().filter(({ path }) => TEST_PATH.test(path))];
  const lines = tests
    .filter((file) => sizeOf(file) <= MAX_TEST_BYTES)
    .flatMap((file) => Buffer.from(bytesOf(file)).toString().split("\n"));
  return new Set(
    lines.map((line) => squeezed(line).replace(/[;,]$/, "")).filter(({ length }) => length >= MIN_QUOTE_LENGTH),
  );
}

function wordsOf(content: HarnessContent): string {
  return squeezed(textsIn([...entriesOf(content)]).join("\n"));
}

function mentions(text: string, task: string): boolean {
  const escaped = task.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
  return task.length >= MIN_NAME_LENGTH && new RegExp(`(?<![a-z\\d])${escaped}(?![a-z\\d])`, "i").test(text);
}

/** Signs that a change is fitted to particular tasks: what it adds names one, or quotes a line of its tests. */
export function leakFlags(
  from: HarnessContent,
  to: HarnessContent,
  taskNames: readonly string[],
  tasks: readonly Task[],
): string[] {
  const before = wordsOf(from);
  const after = wordsOf(to);
  const known = [...new Set([...taskNames, ...tasks.map(({ name }) => name)])].sort();
  const named = known.filter((task) => mentions(after, task) && !mentions(before, task));
  const suites = tasks.map((task) => ({ name: task.name, lines: testLines(task) }));
  const isQuoted = (line: string): boolean =>
    after.includes(line) &&
    !before.includes(line) &&
    suites.filter(({ lines }) => lines.has(line)).length <= MAX_SHARING_TASKS;
  return [
    ...named.map((task) => `It names the task ${task}.`),
    ...suites.filter(({ lines }) => [...lines].some(isQuoted)).map(({ name }) => `It quotes the tests of ${name}.`),
  ];
}
