import { type CommitText, type EditedFile, isAdded } from "./commit-text.js";
import { definitionsIn } from "./definitions.js";

/** A shorter line, such as a plain call, is as likely to be a name as to be the fix. */
const FEWEST_TOKENS = 5;
const FEWEST_CHARACTERS = 14;
/** Such lines state the interface, which a request may give. */
const INTERFACE = /^\s*(import|from|export|use|raise|throw|@)|^\s*[\w$]+\??: /;

const squeezed = (text: string): string => text.replace(/\s+/g, "").replaceAll("'", '"');

/** The new lines that do the work, without the words and brackets around their expression. */
function workingLines(file: EditedFile): string[] {
  const { text, code } = file.after;
  const signatures = definitionsIn(file.after, () => true);
  const lines: string[] = [];
  for (const { 0: line, index } of code.matchAll(/^.*\S/gm)) {
    const end = index + line.length;
    const signature = signatures.find((one) => one.start < end && index < one.end);
    const start = Math.min(end, signature?.end ?? index);
    const tokens = code.slice(start, end).match(/[\w$]+|"[^"]*"|[^\s;{}:]/g) ?? [];
    if (!isAdded(file, { start: index, end }) || tokens.length < FEWEST_TOKENS) continue;
    if (!signature && INTERFACE.test(line)) continue;
    lines.push(text.slice(start, end).replace(/^[\s{:=>]*(return |if |elif )?|[\s;{}:,]+$/g, ""));
  }
  return lines;
}

/** A line of the fix that the request quotes, or null. A line that the parent or the tests have is no secret. */
export function quotedFix(commit: CommitText, request: string): string | null {
  const said = squeezed(request);
  const known = squeezed(
    [...commit.source.map(({ before }) => before), ...commit.tests.map(({ after }) => after)]
      .map(({ text }) => text)
      .join("\n"),
  );
  const isQuoted = (line: string): boolean =>
    line.length >= FEWEST_CHARACTERS && said.includes(line) && !known.includes(line);
  return commit.source.flatMap(workingLines).find((line) => isQuoted(squeezed(line))) ?? null;
}
