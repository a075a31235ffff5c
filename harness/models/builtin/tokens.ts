export type Language = "javascript" | "python";

export interface Token {
  kind: "name" | "keyword" | "number" | "string" | "symbol";
  text: string;
  start: number;
  end: number;
  /** From 1, as in a traceback. */
  line: number;
  /** For a bracket, the index of the one that matches it. */
  partner?: number;
}

const KEYWORDS: Record<Language, string> = {
  javascript: `async await break case catch class const continue default delete do else export extends false finally for
    function if import in instanceof let new null of return static switch throw true try typeof undefined var void
    while yield`,
  python: `and as assert async await break class continue def del elif else except False finally for from global if
    import in is lambda None nonlocal not or pass raise return True try while with yield`,
};

const COMMENT: Record<Language, RegExp> = { javascript: /\/\/.*|#!.*|\/\*[\s\S]*?(?:\*\/|$)/y, python: /#.*/y };
const STRING: Record<Language, RegExp> = {
  javascript: /(?<!\\)(["'])(?:\\\r\n|\\[\s\S]|(?!\1)[^\\\n])*\1/y,
  python: /[rbfu]{0,2}(?<!\\)(?:("""|''')(?:\\[\s\S]|[^\\])*?\1|(["'])(?:\\\r\n|\\[\s\S]|(?!\2)[^\\\n])*\2)/iy,
};
const SYMBOL: Record<Language, RegExp> = {
  javascript: /\.\.\.|=>|[=!]==?|\+\+|--|\?\.(?!\d)|(?:>>>|<<|>>|\*\*|&&|\|\||\?\?|[-+*/%&|^<>])=?|\S/y,
  python: /->|[=!:]=|(?:<<|>>|\*\*|\/\/|[-+*/%&|^<>])=?|\S/y,
};
const REGULAR_EXPRESSION = /\/(?:\\.|\[(?:\\.|[^\]\\\n]){0,500}\]|[^/\\[\n]){1,2000}\/[a-z]*/y;
const NUMBER = /0[xob][\da-f_]+|(?:\d[\d_]*(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?[nj]?/iy;
const NAME = /#?[\p{L}_$][\p{L}\p{N}_$]*/uy;
const SPACE = /\s+/y;

export function languageOf(path: string): Language | null {
  if (/\.[cm]?js$/.test(path)) return "javascript";
  return path.endsWith(".py") ? "python" : null;
}

/** Whether an operator after this token would be binary. */
export function endsValue(token: Token | undefined): boolean {
  if (token === undefined) return false;
  if (token.kind === "keyword") return /^(true|false|null|undefined|True|False|None)$/.test(token.text);
  return token.kind !== "symbol" || ")]}".includes(token.text);
}

function templateEnd(text: string, start: number): number {
  /** The braces that are open in each template around the present one. */
  const outer: number[] = [];
  let depth = 0;
  for (let at = start + 1; at < text.length; at++) {
    if (text[at] === "\\") at++;
    else if (text[at] === "`" && depth > 0) {
      outer.push(depth);
      depth = 0;
    } else if (text[at] === "`" && outer.length === 0) return at + 1;
    else if (text[at] === "`") depth = outer.pop() ?? 0;
    else if (text[at] === "{" && (depth > 0 || text[at - 1] === "$")) depth++;
    else if (text[at] === "}" && depth > 0) depth--;
  }
  return text.length;
}

function scan(text: string, start: number, language: Language, previous?: Token): [Token["kind"] | null, string] {
  const match = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = start;
    return pattern.exec(text)?.[0];
  };
  const skipped = match(SPACE) ?? match(COMMENT[language]);
  if (skipped) return [null, skipped];
  if (language === "javascript" && text[start] === "`") return ["string", text.slice(start, templateEnd(text, start))];
  const mayBePattern = language === "javascript" && !endsValue(previous);
  const literal = match(STRING[language]) ?? (mayBePattern ? match(REGULAR_EXPRESSION) : undefined);
  if (literal) return ["string", literal];
  const number = match(NUMBER);
  if (number) return ["number", number];
  const name = match(NAME);
  return name ? ["name", name] : ["symbol", match(SYMBOL[language]) ?? text.charAt(start)];
}

/** Drops comments, and accepts any text: a file may arrive cut short. */
export function tokenise(text: string, language: Language): Token[] {
  const keywords = new Set(KEYWORDS[language].split(/\s+/));
  const tokens: Token[] = [];
  const open: number[] = [];
  for (let start = 0, line = 1; start < text.length; ) {
    const previous = tokens.at(-1);
    const [kind, found] = scan(text, start, language, previous);
    if (kind !== null) {
      const isKeyword = kind === "name" && keywords.has(found) && previous?.text !== ".";
      const token: Token = { kind: isKeyword ? "keyword" : kind, text: found, start, end: start + found.length, line };
      if (/^[([{]$/.test(found)) open.push(tokens.length);
      if (/^[)\]}]$/.test(found)) token.partner = open.pop();
      const opener = tokens[token.partner ?? -1];
      if (opener) opener.partner = tokens.length;
      tokens.push(token);
    }
    if (found.includes("\n")) line += found.split("\n").length - 1;
    start += found.length;
  }
  return tokens;
}

/** The lower-case words of prose or of identifiers, crudely stemmed so that "pages" meets `pageCount`. */
export function wordsOf(text: string): string[] {
  const words = text.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g) ?? [];
  return words.map((word) => word.toLowerCase().replace(/(?<=...)(ing|ed|es|e|s)$/, ""));
}
