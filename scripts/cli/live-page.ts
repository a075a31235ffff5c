import { stripVTControlCharacters } from "node:util";
import stringWidth from "string-width";
import { plural } from "../../lib/text/wording.js";
import { plainText } from "../../reports/text.js";

const TONES = { plain: "", bold: "1", dim: "2", good: "32", bad: "31", warning: "33" };
export type Tone = keyof typeof TONES;

const ROLE_COLOURS = new Map(
  Object.entries({ analyst: "94", planner: "35", architect: "95", implementer: "36", worker: "36", reviewer: "33" }),
);
const ROLE_WIDTH = "implementer".length;
/** The role, a mark and their spaces. */
const GUTTER = ROLE_WIDTH + 3;
const MIN_WIDTH = 20;
const WRAPPED_ROWS = 4;
const DEFAULT_COLUMNS = 100;
/** A streamed word is held back until it ends, so that lines break between words. Longer runs of text are not held. */
const MAX_WORD_LENGTH = 40;

/** The prefix of each row of a text, so that a model's output cannot be mistaken for a line of ours. */
export interface Margin {
  role: string;
  mark: string;
  tone: Tone;
}

/** Text that arrives in pieces, wrapped, and shown up to a number of rows. */
export interface Flow {
  add(text: string): void;
  /** Shows what was held back. */
  flush(): void;
  /** Characters that did not fit. */
  cut(): number;
}

export interface Page {
  /** One row, cut to fit. */
  line(margin: Margin, text: string): void;
  flow(margin: Margin, rows: number): Flow;
  /** The first and last lines of a text. Each is cut to one row, unless it `wraps`. */
  excerpt(margin: Margin, text: string, maxLines: number, wraps: boolean): void;
  heading(role: string, text: string): void;
}

/** Like `plainText`, but it keeps lines and indentation. No control survives, so no split can hide an escape. */
function printable(text: string): string {
  return stripVTControlCharacters(text.toWellFormed())
    .replaceAll("\t", "  ")
    .replace(/[\p{Zl}\p{Zp}]/gu, "\n")
    .replace(/(?!\n)[\p{Cc}\p{Bidi_Control}\p{Noncharacter_Code_Point}]/gu, "");
}

/** Summed by character, as `fitting` does, so that the two agree on what fits. */
const widthOf = (text: string): number => [...text].reduce((sum, character) => sum + stringWidth(character), 0);

/** The longest start of `text` that fits. */
function fitting(text: string, cells: number): string {
  let used = 0;
  let length = 0;
  for (const character of text) {
    used += stringWidth(character);
    if (used > cells) break;
    length += character.length;
  }
  return text.slice(0, length);
}

const fitted = (text: string, cells: number): string =>
  fitting(text, cells) === text ? text : `${fitting(text, cells - 1)}…`;

/** Only ever appends, so a log reads as the terminal did. */
export function openPage(write: (text: string) => void, options: { colour: boolean; columns: number }): Page {
  const width = Math.max(MIN_WIDTH, (options.columns > 0 ? options.columns : DEFAULT_COLUMNS) - GUTTER - 1);
  /** Cells used in the unfinished row, or null between rows. */
  let column: number | null = null;
  const paint = (code: string, text: string): string => (options.colour && code ? `\x1b[${code}m${text}\x1b[0m` : text);
  const colourOf = (role: string): string => ROLE_COLOURS.get(role) ?? "";
  const gutter = ({ role, mark }: Margin): string =>
    `${paint(colourOf(role), `${fitted(plainText(role), ROLE_WIDTH).padEnd(ROLE_WIDTH)} ${mark}`)} `;

  function endRow(): void {
    if (column !== null) write("\n");
    column = null;
  }

  function row(margin: Margin, text: string): void {
    endRow();
    write(`${gutter(margin)}${paint(TONES[margin.tone], fitted(text, width))}\n`);
  }

  function flow(margin: Margin, maxRows: number): Flow {
    let held = "";
    let indent = "";
    let rows = 0;
    let cut = 0;
    function place(word: string): void {
      for (let rest = word; rest !== ""; ) {
        const room = width - (column ?? 0) - indent.length;
        const fits = fitting(rest, room);
        const waitsForRow = fits === "" || (fits !== rest && rest.length <= MAX_WORD_LENGTH && widthOf(rest) <= width);
        if (cut > 0 || (column === null && rows >= maxRows)) {
          cut += indent.length + rest.length;
          rest = "";
        } else if (waitsForRow) endRow();
        else {
          if (column === null) rows++;
          write(`${column === null ? gutter(margin) : ""}${paint(TONES[margin.tone], indent + fits)}`);
          column = (column ?? 0) + indent.length + widthOf(fits);
          rest = rest.slice(fits.length);
        }
        indent = "";
      }
    }
    function put(text: string): void {
      for (const [piece] of printable(text).matchAll(/\n| +|[^\n ]+/g)) {
        if (cut > 0) cut += piece.length;
        else if (piece.startsWith(" ")) indent += piece;
        else if (piece !== "\n") place(piece);
        else {
          indent = "";
          endRow();
        }
      }
    }
    return {
      add(text) {
        const all = held + text;
        const word = /\S*$/.exec(all.slice(-MAX_WORD_LENGTH - 1))?.[0] ?? "";
        held = word.length <= MAX_WORD_LENGTH ? word : (/[\ud800-\udbff]$/.exec(word)?.[0] ?? "");
        put(all.slice(0, all.length - held.length));
      },
      flush() {
        put(held);
        held = "";
        endRow();
      },
      cut: () => cut,
    };
  }

  function wrapped(margin: Margin, line: string): void {
    const rows = flow(margin, WRAPPED_ROWS);
    rows.add(line);
    rows.flush();
    if (rows.cut() > 0) row({ ...margin, tone: "dim" }, `[... ${plural(rows.cut(), "character")} cut ...]`);
  }

  function excerpt(margin: Margin, text: string, maxLines: number, wraps: boolean): void {
    const lines = text.split(/\r\n|[\n\r\u2028\u2029]/).filter((line) => line.trim() !== "");
    const half = Math.floor(maxLines / 2);
    const show = (line: string): void =>
      wraps ? wrapped(margin, line) : row(margin, printable(line.slice(0, 20 * width)).trimEnd());
    if (lines.length <= maxLines + 1) lines.forEach(show);
    else {
      lines.slice(0, half).forEach(show);
      row({ ...margin, tone: "dim" }, `[... ${plural(lines.length - 2 * half, "line")} cut ...]`);
      lines.slice(-half).forEach(show);
    }
  }

  return {
    flow,
    excerpt,
    line: (margin, text) => row(margin, plainText(text.slice(0, 20 * width))),
    heading(role, text) {
      endRow();
      const code = [TONES.bold, colourOf(role)].filter(Boolean).join(";");
      write(`\n${paint(code, fitted(`== ${plainText(text)}`, width + GUTTER))}\n`);
    },
  };
}
