import { plainText, shortened } from "../text.js";
import { FONT_SIZE } from "./theme.js";

/** Thousandths of an em for ASCII 32 to 126 in Helvetica, whose metrics Arial and Liberation Sans share. */
const GLYPH_WIDTHS = [
  278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556, 556, 556, 556, 556,
  556, 556, 556, 278, 278, 584, 584, 584, 556, 1015, 667, 667, 722, 722, 667, 611, 778, 722, 278, 500, 667, 556, 833,
  722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 278, 278, 278, 469, 556, 333, 556, 556, 500, 556,
  556, 278, 556, 556, 222, 222, 500, 222, 833, 556, 556, 556, 556, 333, 500, 278, 556, 500, 722, 500, 500, 500, 334,
  260, 334, 584,
];

/** Room for a viewer whose fallback font runs a little wider. */
const SLACK = 1.03;
const LONGEST_LABEL = 240;

export function textWidth(text: string, fontSize: number = FONT_SIZE): number {
  let width = 0;
  for (const character of text) width += glyphWidth(character);
  return (width * fontSize * SLACK) / 1000;
}

/** Beyond ASCII the guess errs wide. */
function glyphWidth(character: string): number {
  const code = character.codePointAt(0) ?? 0;
  const known = GLYPH_WIDTHS[code - 32];
  if (known !== undefined) return known;
  if (/\p{Mn}/u.test(character)) return 0;
  if (/\p{Emoji_Presentation}/u.test(character) || code >= 0x10000) return 1300;
  // From Devanagari on come the broad scripts, the symbols and the ideographs.
  if (code >= 0x900 || /[ЖШЩЫЮЉЊÆŒæœ]/.test(character)) return 1020;
  return /[\p{Lu}жмфшщыюљњ]/u.test(character) ? 830 : 680;
}

/** An accent stays with its letter, and a joined emoji stays whole. */
function graphemes(word: string): string[] {
  return Array.from(new Intl.Segmenter().segment(word), ({ segment }) => segment);
}

/** A label as lines of at most `width` pixels, broken after a separator where there is one. */
export function wrapLabel(label: string, width: number, fontSize: number = FONT_SIZE): string[] {
  const fits = (text: string): boolean => textWidth(text, fontSize) <= width;
  const words = shortened(plainText(label), LONGEST_LABEL).split(/(?<=[ /_+-])|(?<=\.)(?=\p{L})/u);
  const lines: string[] = [];
  let line = "";
  for (const piece of words.flatMap((word) => (fits(word) ? [word] : graphemes(word)))) {
    if (!fits(line + piece)) {
      lines.push(line.trim());
      line = "";
    }
    line += piece;
  }
  return [...lines, line.trim()];
}
