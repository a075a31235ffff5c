import { type Edit, edit } from "./effects.js";
import { isCode } from "./file-kinds.js";

const WRITES_FILES =
  /\bopen\([^\n]{0,500}["'](?:[wa]|r\+)[bt+]?["']|\.write_text\(|\bwriteFile(Sync)?\(|inplace\s*=\s*True/;
const READS_FILES = /\.read(lines|_text)?\(|\breadFile(Sync)?\(|\bfileinput\b|\bfor \w+ in f\b/;
const STRING = String.raw`r?(?:"""[\s\S]*?"""|'{3}[\s\S]*?'{3}|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')`;
const ASSIGNMENT = new RegExp(String.raw`^[ \t]*(\w+) = (${STRING})$`, "gm");
const REPLACEMENT = new RegExp(String.raw`\.(?:replace|sub)\(\s*(${STRING}|\w+),\s*(${STRING}|\w+)\s*[,)]`, "g");

/** The old and new texts of its replacements, where both are written out. */
function replacementsIn(code: string): { removed: string; added: string }[] {
  const variables = new Map([...code.matchAll(ASSIGNMENT)].map(([, name, value]) => [name, value]));
  const textOf = (term = ""): string | undefined =>
    (/^\w+$/.test(term) ? variables.get(term) : term)?.replace(/^r?("""|'{3}|"|')([\s\S]*)\1$/, "$2");
  const plain = (text: string): string => text.replaceAll("\\n", "\n").replaceAll("\\", "");
  return [...code.matchAll(REPLACEMENT)].flatMap((match) => {
    const removed = textOf(match[1]);
    const added = textOf(match[2]);
    // A reference to a group puts back some of what was matched.
    if (removed === undefined || added === undefined || /\\(\d|g<)/.test(added)) return [];
    return [{ removed: plain(removed), added: plain(added) }];
  });
}

/** The edits of a program that reads source files and writes them back, which is how shell-only agents often edit. */
export function editsByProgram(code: string): Edit[] {
  if (!WRITES_FILES.test(code) || !READS_FILES.test(code)) return [];
  const named = [...code.matchAll(/[=(,[]\s*["']([\w./-]+\.\w+)["']/g)].flatMap((match) => match[1] ?? []);
  const paths = [...new Set(named.filter(isCode))];
  // With several files, there is no telling which replacement is for which.
  const known = paths.length === 1 ? replacementsIn(code) : [];
  const added = known.length > 0 ? known.map((one) => one.added).join("\n") : code;
  return paths.map((path) => edit(path, "change", added, known.map((one) => one.removed).join("\n")));
}
