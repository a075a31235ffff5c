export interface Cell {
  kind: "code" | "markdown";
  /** What follows the marker. */
  title: string;
  /** The line of its marker, from 1. */
  line: number;
  /** The comments with which a markdown cell begins, without their slashes and stars. */
  prose: string;
  code: string;
}

const MARKER = /^\s*\/\/\s*%%(?![^\s[])(.*)$/;
const MARKDOWN = /\[\s*(?:markdown|md)\s*\]/i;
/** Jupytext's cell metadata, such as tags=["slow"]. */
const METADATA = /(?:^|\s)[\w.-]+=["[{\dtfn].*$/;
const LEADING_COMMENT = /\s*(?:\/\/(.*)|\/\*([\s\S]*?)\*\/)/gy;
const DIRECTIVE = /^\s*(?:biome-ignore|eslint-|prettier-ignore|@ts-)/;

/** A marker counts only between whole statements. A real parser decides that, since no pattern can tell / from a regex. */
async function isWhole(lines: readonly string[]): Promise<boolean> {
  const { transform } = await import("esbuild");
  return transform(lines.join("\n"), { loader: "ts", logLevel: "silent" }).then(
    () => true,
    (error: unknown) => {
      if (error instanceof Error && "errors" in error) return false;
      throw error;
    },
  );
}

function dedented(lines: readonly string[]): string {
  const indent = Math.min(...lines.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  return lines.map((line) => line.slice(indent)).join("\n");
}

/** Stars are decoration only where every line has one, and the comment is laid out as JSDoc is. */
function blockText(inside: string): string {
  const [first = "", ...rest] = inside.split("\n");
  const filled = rest.filter((line) => line.trim());
  const starred = filled.every((line) => (first.startsWith("*") ? /^\s*\*/ : /^ \*/).test(line));
  const body = starred ? rest.map((line) => line.replace(/^\s*\* ?/, "")).join("\n") : dedented(rest);
  return `${first.replace(/^\*/, "").trim()}\n${body}`.replace(/^\n+|(?<!\s)\s+$/g, "");
}

function splitProse(body: string): Pick<Cell, "prose" | "code"> {
  let prose = "";
  let end = 0;
  for (const [whole, line, block = ""] of body.matchAll(LEADING_COMMENT)) {
    if (DIRECTIVE.test(line ?? block)) break;
    prose += /^[ \t]*\n\s*\n/.test(whole) ? "\n\n" : "\n";
    prose += line === undefined ? blockText(block) : line.replace(/^\s/, "");
    end += whole.length;
  }
  return { prose: trimmed(prose), code: trimmed(body.slice(end)) };
}

function trimmed(text: string): string {
  return text.replace(/^\s*\n/, "").trimEnd();
}

/** The cells of a notebook's source. What comes before the first marker is a code cell at line 0. */
export async function parseCells(source: string): Promise<Cell[]> {
  // JavaScript's own line ends, so that lines are numbered as in a stack trace.
  const lines = source.replace(/^\uFEFF/, "").split(/\r\n|[\n\r\u2028\u2029]/);
  const marks = await Promise.all(
    lines.map(async (line, at) => (MARKER.test(line) && (await isWhole(lines.slice(0, at))) ? [at + 1] : [])),
  );
  const starts = [0, ...marks.flat()];
  return starts.map((line, at) => {
    const header = MARKER.exec(lines[line - 1] ?? "")?.[1] ?? "";
    const body = lines.slice(line, (starts[at + 1] ?? lines.length + 1) - 1).join("\n");
    const title = header.replace(MARKDOWN, " ").replace(METADATA, "").trim();
    return MARKDOWN.test(header)
      ? { kind: "markdown", title, line, ...splitProse(body) }
      : { kind: "code", title, line, prose: "", code: trimmed(body) };
  });
}

/** The line of the file's outermost frame, so that what a helper shows belongs to the cell that called it. */
export function callingLine(stack: string, places: readonly string[]): number | null {
  const frames = stack.split("\n").filter((line) => /^\s+at /.test(line));
  for (const frame of frames.toReversed()) {
    const [, before = "", line] = /^(.*):(\d+):\d+\)?$/.exec(frame) ?? [];
    if (places.some((place) => before.endsWith(` ${place}`) || before.endsWith(`(${place}`))) return Number(line);
  }
  return null;
}
