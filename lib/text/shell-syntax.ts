/** One program with its arguments, as far as the text alone can tell. */
export interface SimpleCommand {
  words: string[];
  /** The files that its standard output goes to. */
  outputs: { path: string; append: boolean }[];
  /** Its here-document or here-string. */
  input: string;
  /** The operator after it: `|`, `&&`, `||`, `&` or `;`. A new line is `;`. */
  next: string;
}

const QUOTED = String.raw`'[^']*'|"(?:[^"\\]|\\[^])*"`;
const TOKEN = new RegExp(
  [
    String.raw`(?:[^\S\n]|\\\n)+|#.*`,
    String.raw`(?<redirect>(?:\d|&)?(?:<<<|<<-?|>>|>&|<&|>\||>|<(?!\()))`,
    String.raw`(?<operator>&&|\|\||\|&?|[;&\n()])`,
    String.raw`(?<word>(?:${QUOTED}|\\[^]|[$<]\((?:[^()]|\([^()]*\))*\)|[^\s;&|()<>\\])+)`,
    "[^]",
  ].join("|"),
  "y",
);
const QUOTING = new RegExp(String.raw`${QUOTED}|\\[^]`, "g");

function unquoted(word: string): string {
  return word.replace(QUOTING, (part) => {
    if (part.startsWith("\\")) return part === "\\\n" ? "" : part.slice(1);
    return part.startsWith("'") ? part.slice(1, -1) : part.slice(1, -1).replace(/\\(["\\$`])/g, "$1");
  });
}

/** The lines from `start` up to the delimiter's, and where the script goes on. */
function hereDocument(script: string, start: number, delimiter: string): { body: string; end: number } {
  let at = start;
  while (at < script.length) {
    const end = script.indexOf("\n", at) + 1 || script.length;
    if (script.slice(at, end).trim() === delimiter) return { body: script.slice(start, at), end };
    at = end;
  }
  return { body: script.slice(start), end: script.length };
}

/**
 * Splits a script into its commands, so that quoted text and here-documents are never taken for commands. It expands
 * nothing, flattens groups and loops, and accepts any text: what a model types is often not valid shell.
 */
export function parseShell(script: string): SimpleCommand[] {
  const blank = (): SimpleCommand => ({ words: [], outputs: [], input: "", next: ";" });
  const commands: SimpleCommand[] = [];
  const awaited: { command: SimpleCommand; delimiter: string }[] = [];
  let command = blank();
  let redirection: string | undefined;
  for (let at = 0; at < script.length; ) {
    TOKEN.lastIndex = at;
    const { redirect, operator, word } = TOKEN.exec(script)?.groups ?? {};
    at = TOKEN.lastIndex;
    if (redirect) redirection = redirect;
    else if (word) {
      const text = unquoted(word);
      if (redirection === undefined) command.words.push(text);
      else if (redirection === "<<<") command.input = text;
      else if (redirection.startsWith("<<")) awaited.push({ command, delimiter: text });
      else if (/^[1&]?>[>|]?$/.test(redirection) && !text.startsWith("/dev/")) {
        command.outputs.push({ path: text, append: redirection.endsWith(">>") });
      }
      redirection = undefined;
    } else if (operator) {
      const next = /[&|]/.test(operator) ? operator.replace("|&", "|") : ";";
      const last = commands.at(-1);
      if (command.words.length + command.outputs.length > 0) commands.push(Object.assign(command, { next }));
      else if (last && next !== ";") last.next = next;
      command = blank();
      for (const waiting of operator === "\n" ? awaited.splice(0) : []) {
        const { body, end } = hereDocument(script, at, waiting.delimiter);
        waiting.command.input = body;
        at = end;
      }
    }
  }
  return command.words.length + command.outputs.length > 0 ? [...commands, command] : commands;
}
