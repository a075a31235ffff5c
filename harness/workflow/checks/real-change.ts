import { basename, normalize } from "node:path/posix";
import type { Item } from "../items/item.js";
import type { WorkflowContext } from "../parts.js";
import { type Edit, readEdits } from "../tree/edits.js";
import type { Changes } from "../tree/snapshot.js";
import { digestIn } from "../tree/snapshot.js";

/** `work` stores findings as text alone, and a resumed plan recognises this one by equality. Do not reword it. */
export const NO_REAL_CHANGE =
  "No real change was made. White space, test output and the workflow's own documents do not count.";

const MAX_COMPARED = 100;
const STATE = "docs/state/";
const RENAMED = /\.harness-lab(-\d+)?(?=\.[^./]*$|$)/;
const TEST_OUTPUT =
  /(^|\/)(\.coverage|coverage\.xml|lcov\.info|nohup\.out|(junit|TEST-)[^/]*\.xml)$|^(coverage|htmlcov|test-results|playwright-report)\/|\.log$/;
const INDENTED = /\.(pyi?|ya?ml|mk|hs|nim|coffee|pug|sass|md|rst)$|(^|\/)(GNU)?[Mm]akefile$/;
const CODE = /\.([cm]?[jt]sx?|pyi?|json|s?css|html?|go|rs|java|kt|cs|php|rb|[ch](pp)?)$/;
const MEANINGFUL_WHEN_EMPTY = /(^|\/)(__init__\.py|py\.typed|\.\w*keep|\.nojekyll)$/;
const ABOUT_LAYOUT = /white ?space|indent|re-?format|formatter|prettier|gofmt|rustfmt|line ending|blank line|newline/i;
const TOKEN = /(?<!\\)"(?:[^"\\]|\\.)*"|(?<!\\)'(?:[^'\\]|\\.)*'|`[^`]*`|\w+|\S/g;

/**
 * Removes insignificant white space. White space within quotes is kept, and so is indentation in languages where it
 * matters.
 */
function withoutLayout(path: string, text: string): string {
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  const indent = (line: string): string => (INDENTED.test(path) ? line.slice(0, -line.trimStart().length) : "");
  return lines.map((line) => indent(line) + line.match(CODE.test(path) ? TOKEN : /\S+/g)?.join(" ")).join("\n");
}

function isReal({ path, before, after }: Edit): boolean {
  if (!after || after.text === null) return true;
  if (!before) return after.text.trim() !== "" || MEANINGFUL_WHEN_EMPTY.test(path);
  if (before.text === null || before.marks.join() !== after.marks.join()) return true;
  return withoutLayout(path, before.text) !== withoutLayout(path, after.text);
}

/** The documents that the briefs and the agenda publish. One is renamed where the project has its own of that name. */
function ownDocuments({ components }: WorkflowContext, { after }: Changes): string[] {
  const settings = Object.values(components).flatMap((one) => Object.entries(one ?? {}));
  const names = settings.flatMap(([key, path]) => (/^(file|planFile)$/.test(key) ? [normalize(String(path))] : []));
  const renamed = Object.keys(after.files).filter((path) => RENAMED.test(path));
  return names.flatMap((name) => {
    const copies = renamed.filter((path) => path.replace(RENAMED, "") === name);
    return copies.length > 0 ? copies : [name];
  });
}

/** What validation wrote beside the worker's files. */
export function writtenByValidation(own: Changes, produced: Changes): Record<string, string | null> {
  const workers = new Set(own.paths);
  const paths = produced.paths.filter((path) => !workers.has(path));
  return Object.fromEntries(paths.map((path) => [path, digestIn(produced.after, path)]));
}

/** Drops the files that the last attempt's validation wrote, which would otherwise count as the worker's changes. */
export function workerChanges(changes: Changes, context: WorkflowContext): Changes {
  const wrote =
    context
      .progress()
      .current?.attempts.at(-1)
      ?.judgements.find(({ wrote }) => wrote)?.wrote ?? {};
  return { ...changes, paths: changes.paths.filter((path) => wrote[path] !== digestIn(changes.after, path)) };
}

/** Whether the work changed anything that counts. A file that the user's request names always does. */
export async function hasRealChange(item: Item, changes: Changes, context: WorkflowContext): Promise<boolean> {
  const own = ownDocuments(context, changes);
  const request = context.prompt || item.objective;
  const incidental = (path: string): boolean =>
    (own.includes(path) || TEST_OUTPUT.test(path)) && !request.includes(basename(path));
  const paths = changes.paths.filter((path) => !path.startsWith(STATE) && !incidental(path));
  if (paths.length === 0) return false;
  if (paths.length > MAX_COMPARED || ABOUT_LAYOUT.test(`${item.title}\n${item.objective}`)) return true;
  for (const path of paths) {
    if ((await readEdits(context.workspace.sandbox, changes, [path])).some(isReal)) return true;
  }
  return false;
}
