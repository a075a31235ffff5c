import { type Language, languageOf, type Token, tokenise } from "./tokens.js";

/** A function, a method, a top-level variable or a test case, with all that is nested in it. */
export interface Block {
  /** A constructor goes by the name of its class, which is how it is called. */
  name: string;
  kind: "function" | "variable" | "test";
  firstLine: number;
  lastLine: number;
  tokens: Token[];
}

export interface Code {
  path: string;
  language: Language;
  text: string;
  lines: string[];
  tokens: Token[];
  blocks: Block[];
}

const HEADERS: [Block["kind"], RegExp][] = [
  ["test", /^(?:async )?def (test\w*)/],
  ["test", /^(?:await )?(?:t\.)?(?:test|it)(?:\.\w+)?\(\s*["'`](.*?)["'`],/],
  ["function", /^(?:export )?(?:default )?(?:async )?(?:def|function\*?) +\*?([\w$]+)/],
  ["function", /^(?:export )?(?:(?:const|let|var) )?(?:[\w$]+\.)*([\w$]+) ?[=:] ?(?:async )?(?:function\b|[^=]*=>)/],
  ["function", /^(?:(?:static|async|get|set) )*\*?(?!(?:if|for|while|switch|catch)\b)(#?[\w$]+) ?\([^"'`]*\) ?\{/],
  ["variable", /^(?:export )?(?:(?:const|let|var) )?(?!exports\b)([\w$]+)(?:: [^=]+)? ?=(?!=)/],
];

export function indentOf(line: string): number {
  return line.length - line.trimStart().length;
}

/** The last line of what starts on `firstLine`. Indentation tells that in Python and in any tidy JavaScript. */
export function extentOf(code: Pick<Code, "lines" | "tokens">, firstLine: number): number {
  const indent = indentOf(code.lines[firstLine - 1] ?? "");
  let lastLine = firstLine;
  for (const token of code.tokens) {
    if (token.line <= lastLine) continue;
    const line = code.lines[token.line - 1] ?? "";
    const closes = indentOf(line) === indent && /^\s*[)\]}]/.test(line);
    if (indentOf(line) <= indent && !closes && line.trimStart().startsWith(token.text)) break;
    lastLine = token.line;
  }
  return lastLine;
}

export function outline(path: string, text: string): Code {
  const language = languageOf(path) ?? "javascript";
  const code: Code = { path, language, text, lines: text.split("\n"), tokens: tokenise(text, language), blocks: [] };
  let className = "";
  for (const firstLine of new Set(code.tokens.map((token) => token.line))) {
    if (firstLine <= (code.blocks.at(-1)?.lastLine ?? 0)) continue;
    const line = code.lines[firstLine - 1]?.trim() ?? "";
    className = /\bclass +([\w$]+)/.exec(line)?.[1] ?? className;
    const header = HEADERS.find(([, pattern]) => pattern.test(line));
    if (header === undefined) continue;
    const name = header[1].exec(line)?.[1] ?? "";
    const lastLine = extentOf(code, firstLine);
    code.blocks.push({
      name: /^(constructor|__\w+__)$/.test(name) ? className : name,
      kind: header[0],
      firstLine,
      lastLine,
      tokens: tokensBetween(code, firstLine, lastLine),
    });
  }
  return code;
}

export function tokensBetween(code: Code, firstLine: number, lastLine: number): Token[] {
  return code.tokens.filter((token) => token.line >= firstLine && token.line <= lastLine);
}

export function blockAt(code: Code, line: number): Block | undefined {
  return code.blocks.find((block) => block.firstLine <= line && line <= block.lastLine);
}
