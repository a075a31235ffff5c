import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { CsvError, type Options, parse } from "csv-parse";
import { parse as parseAll } from "csv-parse/sync";
import { InputError } from "../../../lib/errors.js";
import { LIMITS } from "../../../lib/input/limits.js";
import { checkRows } from "../files/bounds.js";
import type { SourceFile } from "../files/source-file.js";
import { textChunks } from "../files/text.js";
import { listSome, type ReadOptions } from "../results.js";
import { countKnown, fieldNamed } from "./columns.js";
import type { Table } from "./table.js";
import { unguardText } from "./text-guard.js";

const DELIMITERS = [",", ";", "\t", "|"];
const HEADER_WITHIN_ROWS = 50;
const SAMPLE_CHARACTERS = 1 << 16;

function dialect(delimiter: string): Options {
  return {
    delimiter,
    record_delimiter: ["\r\n", "\n", "\r"],
    relax_column_count: true,
    relax_quotes: true,
    ltrim: true,
    max_record_size: LIMITS.lineBytes,
  };
}

function isBlank(cells: string[]): boolean {
  return cells.every((cell) => cell.trim() === "");
}

/** CSV or TSV. Rows are numbered as a spreadsheet shows them. */
export async function openDelimited(file: SourceFile, options: ReadOptions): Promise<Table> {
  const { encoding } = options;
  let sample = "";
  for await (const chunk of textChunks(file, encoding)) {
    sample += chunk;
    if (sample.length >= SAMPLE_CHARACTERS) break;
  }
  const { delimiter, row: headerRow, cells: header } = findHeader(sample, options, file.path);

  const scan: Table["scan"] = async (take) => {
    const short: string[] = [];
    const record = (cells: string[], row: number): void => {
      if (row <= headerRow || isBlank(cells)) return;
      checkRows(file.path, row - headerRow);
      // Files joined end to end repeat their header.
      if (header.every((name, index) => cells[index]?.trim() === name.trim())) return;
      if (cells.length > header.length && !isBlank(cells.slice(header.length))) {
        throw new InputError(
          `${file.path}, row ${row} has ${cells.length} cells, but the header has ${header.length}. ` +
            `Put quotes around any value that holds ${JSON.stringify(delimiter)}.`,
        );
      }
      if (cells.length < header.length && !isBlank(header.slice(cells.length))) short.push(String(row));
      take(cells, row);
    };
    await eachRecord(textChunks(file, encoding), delimiter, record, file.path);
    if (short.length === 0) return [];
    return [`${file.path}: cells missing from the end of row ${listSome(short)} are read as empty.`];
  };
  const format = delimiter === "\t" ? "tsv" : "csv";
  return { format, path: file.path, headers: header.map(unguardText), delimiter, unit: "row", scan };
}

async function eachRecord(
  chunks: AsyncIterable<string>,
  delimiter: string,
  take: (cells: string[], row: number) => void,
  path: string,
): Promise<void> {
  let row = 0;
  let plainRows = 0;
  // Up to the first quote, a record is a line, and splitting it is several times faster than the parser.
  async function* fromFirstQuote(): AsyncGenerator<string> {
    let rest = "";
    let quoted = false;
    for await (const chunk of chunks) {
      quoted ||= chunk.includes('"');
      // A long line is searched once, when it ends.
      if (!quoted && !/[\r\n]/.test(chunk)) {
        rest += chunk;
        continue;
      }
      // A final CR may be half of a CRLF.
      const lines = quoted ? [] : (rest + chunk).split(/\r?\n|\r(?!$)/);
      if (quoted) yield rest + chunk;
      rest = lines.pop() ?? "";
      for (const line of lines) take(line.split(delimiter), ++row);
      plainRows += lines.length;
    }
    yield rest;
  }
  const parser = parse(dialect(delimiter));
  parser.on("data", (cells: string[]) => {
    try {
      if (!parser.destroyed) take(cells, ++row);
    } catch (error) {
      parser.destroy(error as Error);
    }
  });
  try {
    await pipeline(Readable.from(fromFirstQuote()), parser);
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new InputError(
      `${path}, row ${plainRows + parser.info.records + 1}: a quote is misplaced or never closed. ` +
        'Close it, and write a quote inside a value as "".',
    );
  }
}

/** The header is the early row with the most known names, under any delimiter. Titles above it have fewer. */
function findHeader(
  sample: string,
  options: ReadOptions,
  path: string,
): { delimiter: string; row: number; cells: string[] } {
  const declared = /^"?sep=(.)"?\s*[\r\n]/i.exec(sample)?.[1];
  const candidates = (declared ? [declared] : DELIMITERS).flatMap((delimiter) => {
    const records = parseAll(sample, { ...dialect(delimiter), to: HEADER_WITHIN_ROWS, skip_records_with_error: true });
    return records.map((cells, index) => {
      // One known word, such as "pass", may be a value. A table with a column for each harness knows only "task".
      const known = countKnown(cells, options);
      const namesTask = cells.length > 1 && cells.some((cell) => fieldNamed(cell) === "task");
      return { delimiter, row: index + 1, cells, known: known > 1 || namesTask ? known : 0 };
    });
  });
  const [best] = candidates
    .filter(({ cells }) => !isBlank(cells))
    .sort((a, b) => b.known - a.known || b.cells.length - a.cells.length || a.row - b.row);
  if (!best)
    throw new InputError(`${path} has no header. Its first row should name the columns: task, harness, passed.`);
  return best;
}
