const MATCHES_LISTED = 10;

function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

/** Where an index into the LF-only text falls in the original. */
function originalIndex(original: string, index: number): number {
  let position = 0;
  for (let passed = 0; passed < index; passed++) position += original.startsWith("\r\n", position) ? 2 : 1;
  return position;
}

/**
 * Replaces the one occurrence of `search`. Models write LF whatever the file has, so line endings are ignored when
 * matching. Each new line takes the ending of the line that it replaces, and all other bytes stay as they are.
 */
export function replaceOnce(
  original: string,
  search: string,
  replacement: string,
): { text: string; line: number } | { problem: string } {
  if (search === "") return { problem: "old_text is empty. To create or replace a whole file, use write_file." };
  const text = withLf(original);
  const needle = withLf(search.toWellFormed());
  const starts: number[] = [];
  for (let at = text.indexOf(needle); at >= 0 && starts.length <= MATCHES_LISTED; at = text.indexOf(needle, at + 1)) {
    starts.push(at);
  }
  const lineOf = (index: number): number => text.slice(0, index).split("\n").length;
  const [only] = starts;
  if (only === undefined) return { problem: "old_text was not found. Copy it from the file exactly, spaces included." };
  if (starts.length > 1) {
    const count = starts.length > MATCHES_LISTED ? `more than ${MATCHES_LISTED}` : starts.length;
    const lines = [...new Set(starts.map(lineOf))].join(", ");
    return { problem: `old_text matches ${count} times (lines ${lines}). Add neighbouring lines to make it unique.` };
  }
  const start = originalIndex(original, only);
  const end = originalIndex(original, only + needle.length);
  const endings = original.slice(start, end).match(/\r?\n/g) ?? [];
  const defaultEnding = endings.at(-1) ?? (/\r?\n/.exec(original.slice(end)) ?? /\r?\n/.exec(original))?.[0] ?? "\n";
  let line = 0;
  const middle = withLf(replacement).replace(/\n/g, () => endings[line++] ?? defaultEnding);
  return { text: original.slice(0, start) + middle + original.slice(end), line: lineOf(only) };
}
