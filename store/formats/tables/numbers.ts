export type DecimalMark = "." | ",";

/** What one column's cells have shown about how its numbers are written. */
export interface NumberStyle {
  /** How a cell such as 1,234 or 1.234 is read. */
  mark: DecimalMark;
  /** Marks that some cell could only have meant as decimal. */
  proven: Set<DecimalMark>;
  /** The first cell that could be read either way. */
  ambiguous: { text: string; row: number } | null;
}

const INTEGER = /^[+-]?\d+$/;
const EITHER_WAY = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;
const POINT = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const COMMA = /^[+-]?\d*,\d+(e[+-]?\d+)?$/i;
const COMMA_GROUPS = /^[+-]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?$/;
const POINT_GROUPS = /^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$/;
const SPACE_GROUPS = /^[+-]?[1-9]\d{0,2}([\s'’]\d{3})+([.,]\d+)?$/;
/** The typographic minus, and accountants' (1.5) and 1.5-. */
const NEGATED = /^(?:−([\d.,]+)|\(([\d.,]+)\)|([\d.,]+)-)$/;

/** NaN when the text is no number. Records in `style` what the text shows. */
export function parseNumber(text: string, style: NumberStyle, row: number): number {
  if (INTEGER.test(text)) return Number(text);
  if (EITHER_WAY.test(text)) {
    style.ambiguous ??= { text, row };
    return withMark(text, style.mark);
  }
  if (POINT.test(text)) {
    if (text.includes(".")) style.proven.add(".");
    return Number(text);
  }
  if (COMMA.test(text) || POINT_GROUPS.test(text)) return proving(",", text, style);
  if (COMMA_GROUPS.test(text)) return proving(".", text, style);
  if (SPACE_GROUPS.test(text)) {
    const joined = text.replace(/[\s'’]/g, "");
    return INTEGER.test(joined) ? Number(joined) : proving(joined.includes(",") ? "," : ".", joined, style);
  }
  if (text.endsWith("%")) {
    const share = text.slice(0, -1).trimEnd();
    return share.endsWith("%") ? Number.NaN : parseNumber(share, style, row) / 100;
  }
  const negated = NEGATED.exec(text);
  return negated ? -parseNumber(negated[1] ?? negated[2] ?? negated[3] ?? "", style, row) : Number.NaN;
}

function proving(mark: DecimalMark, text: string, style: NumberStyle): number {
  style.proven.add(mark);
  return withMark(text, mark);
}

function withMark(text: string, mark: DecimalMark): number {
  return Number(mark === "." ? text.replaceAll(",", "") : text.replaceAll(".", "").replace(",", "."));
}

/**
 * The decimal mark for a column's ambiguous cells, or null if nothing decides it. The evidence, strongest first: the
 * column's other cells, that a count is whole, the other columns, and the delimiter, which follows the locale.
 */
export function settleMark(
  style: NumberStyle,
  table: { isCount: boolean; proven: Set<DecimalMark>; delimiter: string | null },
): DecimalMark | null {
  const written: DecimalMark = style.ambiguous?.text.includes(",") ? "," : ".";
  const [own] = style.proven;
  if (own) return style.proven.size === 1 ? own : null;
  const [other] = table.proven;
  if (table.isCount && written === ",") return ".";
  if (other && table.proven.size === 1) return other;
  if (table.isCount) return ",";
  if (table.delimiter === ";") return written === "," ? "," : null;
  return written === "." || table.delimiter === "," ? "." : null;
}
