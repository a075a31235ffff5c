import { oneLine, type SourceText } from "./source-text.js";

export interface Definition {
  name: string;
  /** The class of a method. */
  owner: string | null;
  /** Its declaration without the body, on one line, and where that lies in the file. */
  signature: string;
  start: number;
  end: number;
  /** The parameters' names. */
  parameters: string[];
  /** Its documentation comment, without the markers. */
  doc: string;
}

const KEYWORD = String.raw`def|class|function\*?|func(?: \([^)\n]*\))?|fun|fn|struct|enum|trait|interface|type`;
/** Each matches from the start of a line to the end of the name. */
const DECLARATIONS = [
  new RegExp(String.raw`^[ \t]*(?:[a-z]+(?:\(\w+\))? )*(?:${KEYWORD}) +(?:self\.)?(?<name>[A-Za-z_$][\w$]*)`, "gm"),
  // Constants and variables at the top of a file
  /^(?:(?:export|pub) )?(?:const|let|var|static) (?<name>[A-Za-z_$][\w$]*)/gm,
  /^(?:(?:module\.)?exports\.|\w+\.prototype\.)?(?<name>[A-Za-z_]\w*)(?=(?:: [^=\n]+)? = )/gm,
  // Functions and methods that no keyword introduces, as in JavaScript, Java, C and shells
  /^[ \t]*(?:[\w<>[\],.*&:?]+ ){0,8}\*?(?<name>[A-Za-z_$][\w$]*)(?=(?:<[^>\n]*>)?\([^();]*\)(?::[^;={}\n]*| throws [\w, .]+)?\s*\{)/gm,
];
const NOT_NAMES = /^(if|for|while|switch|catch|function|func|return|synchronized|match)$/;
const MAX_SIGNATURE_CHARACTERS = 4000;

/** The declaration ends where its body or its value begins. */
function endOfSignature(code: string, nameEnd: number, isPython: boolean): number {
  const asFunction = /^ = (async )?(function\*? ?\w*)?(?=\([^;]{0,400}?\)[^;\n]{0,80}(=>|\{))/;
  const from = nameEnd + (asFunction.exec(code.slice(nameEnd, nameEnd + 600))?.[0].length ?? 0);
  let depth = 0;
  for (let at = from; at < Math.min(code.length, from + MAX_SIGNATURE_CHARACTERS); at++) {
    const character = code[at] ?? "";
    if (depth === 0 && ("{=;\n".includes(character) || (isPython && character === ":"))) return at;
    if ("([{".includes(character)) depth++;
    if (")]}".includes(character)) depth--;
  }
  return nameEnd;
}

function withoutMarkers(comment: string): string {
  const lines = comment
    .replace(/^\/\*+|\*+\/$/g, "")
    .split("\n")
    .map((line) => line.replace(/^\s*(\*( |$)|\/\/[/!]? ?|#:? ?)?/, "").trimEnd());
  return lines.join("\n").trim();
}

/** A docstring below the declaration, or the comments right above it and its decorators. */
function docOf({ text, comments }: SourceText, start: number, end: number): string {
  const below = comments.find((comment) => comment.start > end);
  if (below && /^:\s*r?["']$/.test(text.slice(end, below.start + 1))) return withoutMarkers(below.text);
  const above: string[] = [];
  let next = start;
  for (const comment of comments.filter((one) => one.end <= start).reverse()) {
    const isAdjacent = /^\n([ \t]*(@|#\[).*\n)*[ \t]*$/.test(text.slice(comment.end, next));
    if (!isAdjacent || !/^[/#]/.test(text.slice(comment.start, comment.end))) break;
    above.unshift(comment.text);
    next = comment.start;
  }
  return withoutMarkers(above.join("\n"));
}

function ownerOf(code: string, start: number): string | null {
  if (!/[ \t]/.test(code[start] ?? "")) return null;
  const heads = code.slice(0, start).match(/^[^\s)\]}].*/gm) ?? [];
  return /\b(?:class|impl(?:<.*?>)?(?: .* for)?|interface|trait) +(\w+)/.exec(heads.at(-1) ?? "")?.[1] ?? null;
}

function parametersOf(afterName: string): string[] {
  const names = afterName.matchAll(/[(,{]\s*(?:\*+|\.\.\.)?([A-Za-z_$][\w$]*)/g);
  return [...new Set([...names].map(([, name = ""]) => name))];
}

/** The functions, classes and top-level values of a file whose names are wanted. */
export function definitionsIn(source: SourceText, isWanted: (name: string) => boolean): Definition[] {
  const { path, text, code, comments } = source;
  const found = new Map<number, Definition>();
  for (const match of DECLARATIONS.flatMap((pattern) => [...code.matchAll(pattern)])) {
    const name = match.groups?.name ?? "";
    const start = match.index;
    if (NOT_NAMES.test(name) || !isWanted(name) || found.has(start)) continue;
    const nameEnd = start + match[0].length;
    const end = endOfSignature(code, nameEnd, /\.pyi?$/.test(path));
    const bare = comments
      .filter((comment) => comment.start >= start && comment.end <= end)
      .reduce((rest, comment) => rest.replace(comment.text, ""), text.slice(start, end));
    found.set(start, {
      name,
      owner: ownerOf(code, start),
      signature: oneLine(bare).replace(/\( /g, "(").replace(/,? \)/g, ")"),
      start,
      end,
      parameters: parametersOf(code.slice(nameEnd, end).replace(/\[[^\]]*\]/g, "")),
      doc: docOf(source, start, end),
    });
  }
  return [...found.values()].sort((a, b) => a.start - b.start);
}
