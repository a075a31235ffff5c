/**
 * Tells code from comments and strings. It is a scanner and not a parser, since it must read any of the usual
 * languages, TypeScript included.
 */

export interface Span {
  start: number;
  end: number;
  /** A string's content, without its quotes. A comment is whole. */
  text: string;
}

export interface SourceText {
  path: string;
  text: string;
  /** The text with spaces in place of comments and the content of strings, so that offsets stay the same. */
  code: string;
  /** Strings that follow one another are joined. A regular expression in JavaScript counts as one. */
  strings: Span[];
  /** Python's docstrings are among them. */
  comments: Span[];
}

const HASH_COMMENTS = /\.(pyi?|rb|sh|bash|pl|r|exs?)$/i;
const SLASH_COMMENTS = /\.([cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|swift|cs|php|dart|c|h|cc|cpp|hpp)$/i;
const SCRIPT = /\.([cm]?[jt]sx?|vue|svelte)$/;

const TRIPLE = `"""[^]*?"""|'''[^]*?'''`;
const DOUBLE = String.raw`"(?:[^"\\\n]|\\[^])*"`;
const SINGLE = String.raw`'(?:[^'\\\n]|\\.)*'`;
/** Elsewhere a single quote starts a character, or one of Rust's lifetimes. */
const CHARACTER = String.raw`'(?:[^'\\\n]|\\.)'`;
/** A placeholder may hold a template of its own. */
const BACKTICK = /`(?:[^`\\$]|\\.|\$(?!\{)|\$\{(?:[^{}`]|`[^`]*`|\{[^{}]*\})*\})*`/.source;
const EXPRESSION = String.raw`/(?<=[(,=:[!&|?] {0,8}/)(?:[^/\\\n[]|\\.|\[(?:[^\]\\\n]|\\.)*\])+/`;

export function isCode(path: string): boolean {
  return HASH_COMMENTS.test(path) || SLASH_COMMENTS.test(path);
}

function scannerFor(path: string): RegExp {
  if (HASH_COMMENTS.test(path)) return new RegExp(String.raw`((?<![$\{])#.*)|${TRIPLE}|${DOUBLE}|${SINGLE}`, "g");
  const own = SCRIPT.test(path) ? `${SINGLE}|${EXPRESSION}` : path.endsWith(".php") ? SINGLE : CHARACTER;
  return new RegExp(String.raw`(//.*|/\*[^]*?\*/)|${TRIPLE}|${DOUBLE}|${BACKTICK}|${own}`, "g");
}

const blank = (text: string): string => text.replace(/[^\n]/g, " ");

/** A file that is not code, such as a snapshot or a table of data, gives each of its lines as a string. */
function readData(path: string, text: string): SourceText {
  const lines = [...text.matchAll(/\S.*/g)];
  const strings = lines.map(({ 0: line, index }) => ({ start: index, end: index + line.length, text: line }));
  return { path, text, code: blank(text), strings, comments: [] };
}

export function readSource(path: string, text: string): SourceText {
  if (!isCode(path)) return readData(path, text);
  const strings: Span[] = [];
  const comments: Span[] = [];
  const code = text.replace(scannerFor(path), (whole: string, comment: string | undefined, start: number) => {
    const end = start + whole.length;
    const quotes = /^("""|''')/.test(whole) ? 3 : 1;
    const content = whole.slice(quotes, -quotes);
    const isDocstring = quotes === 3 && /(^|[^,([=\s]\s*\n)\s*r?$/.test(text.slice(Math.max(0, start - 200), start));
    if (comment || isDocstring) {
      comments.push({ start, end, text: comment ?? content });
      return blank(whole);
    }
    const last = strings.at(-1);
    if (last && start - last.end < 200 && /^\s*(\+\s*)?[rf]?$/.test(text.slice(last.end, start))) {
      last.end = end;
      last.text += content;
    } else strings.push({ start, end, text: content });
    return `"${blank(whole.slice(1, -1))}"`;
  });
  return { path, text, code, strings, comments };
}

export function namesIn(code: string): Set<string> {
  return new Set(code.match(/[A-Za-z_$][\w$]*/g));
}

/** Whether the text has the phrase, and not just as part of a longer word. */
export function hasPhrase(text: string, phrase: string): boolean {
  for (let at = text.indexOf(phrase); at >= 0 && phrase !== ""; at = text.indexOf(phrase, at + 1)) {
    const startsInWord = /^\w/.test(phrase) && /\w/.test(text[at - 1] ?? "");
    const endsInWord = /\w$/.test(phrase) && /\w/.test(text[at + phrase.length] ?? "");
    if (!startsInWord && !endsInWord) return true;
  }
  return false;
}

export const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();
