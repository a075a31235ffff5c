import { quote } from "../../../lib/text/shell-quote.js";
import { codePaths } from "./layout.js";
import { languageOf } from "./tokens.js";

/** The names of the tools on offer. Each function here gives the best call among them, or null. */
export type Toolbox = ReadonlySet<string>;

export interface Call {
  name: string;
  input: Record<string, string | number>;
}

/** Paths, with their sizes in bytes where known. */
export type Listing = ReadonlyMap<string, number | null>;

/** A line that a cap or other middleware put into a tool's result. */
export const CUT_NOTICE = /^\[(?=.*\d).*\b(truncated|omitted|cut|characters|lines|bytes)\b.*\]$/im;

const LIST = String.raw`find . \( -name node_modules -o -name '.?*' -o -name venv \) -prune -o -type f -size -200 \( -name '*.py' -o -name '*.js' -o -name '*.[cm]js' \) -exec wc -c {} + | sort -k 2 | head -n 300`;
const ANY_CODE = "^(import|from|export|def|class|function|module|exports|const .*require)";

function terminal(tools: Toolbox, command: string): Call | null {
  return tools.has("terminal") ? { name: "terminal", input: { command } } : null;
}

export function callFailed(call: Call, result: string | undefined): boolean {
  if (result === undefined || result.startsWith("Error: ")) return true;
  return call.name === "terminal" && !result.includes("[exit code 0]");
}

export function listCall(tools: Toolbox): Call | null {
  const search = tools.has("search_code") ? { name: "search_code", input: { pattern: ANY_CODE } } : null;
  return terminal(tools, LIST) ?? search;
}

export function readListing(result: string): Listing {
  const sized = new Map(
    [...result.matchAll(/^ *(\d+) \.\/(.+)$/gm)].map(([, size, path = ""]) => [path, Number(size)]),
  );
  const matched = [...result.matchAll(/^([^:\r\n]+):\d+:/gm)].map(([, path = ""]) => path);
  const paths = codePaths([...sized.keys(), ...matched]).filter((path) => sized.get(path) !== 0);
  return new Map(paths.sort().map((path) => [path, sized.get(path) ?? null]));
}

export function readCall(tools: Toolbox, path: string): Call | null {
  return tools.has("read_file") ? { name: "read_file", input: { path } } : terminal(tools, `cat ${quote(`./${path}`)}`);
}

/** The file's text without what was appended to it, and whether that is surely all of it. */
export function readContent(call: Call, result: string, size: number | null): { text: string; whole: boolean } {
  const text = call.name === "terminal" ? result.slice(0, result.lastIndexOf("[exit code 0]")) : result;
  const bytes = Buffer.from(text);
  if (CUT_NOTICE.test(text) || text.includes("\uFFFD")) return { text, whole: false };
  // Files end with a line break, and the notes that middleware appends do not.
  if (size === null) return { text, whole: text.endsWith("\n") };
  return { text: bytes.subarray(0, size).toString(), whole: bytes.length >= size };
}

export function testCall(tools: Toolbox, command: string | null, seconds: number): Call | null {
  if (tools.has("run_tests")) return { name: "run_tests", input: { timeout_seconds: seconds } };
  if (command === null || !tools.has("terminal")) return null;
  return { name: "terminal", input: { command, timeout_seconds: seconds } };
}

/** The fewest whole lines that name the change in each version and do not occur in the other. */
function excerpts(from: string, to: string): [string, string] {
  const old = from.split(/(?<=\n)/);
  const next = to.split(/(?<=\n)/);
  let head = 0;
  let tail = 0;
  while (head < old.length && old[head] === next[head]) head++;
  while (head + tail < Math.min(old.length, next.length) - 1 && old.at(-1 - tail) === next.at(-1 - tail)) tail++;
  const marks = (part: string, own: string, other: string): boolean =>
    own.indexOf(part) === own.lastIndexOf(part) && !other.includes(part);
  for (;;) {
    const oldText = old.slice(head, old.length - tail).join("");
    const newText = next.slice(head, next.length - tail).join("");
    if ((marks(oldText, from, to) && marks(newText, to, from)) || head + tail === 0) return [oldText, newText];
    head = Math.max(0, head - 1);
    tail = Math.max(0, tail - 1);
  }
}

const REPLACE = {
  javascript: `node -e 'const [p,a,b]=process.argv.slice(1),s=fs.readFileSync(p,"utf8").split(a);if(s.length!=2)process.exit(1);fs.writeFileSync(p,s.join(b))' --`,
  python: `python3 -c 'import os,sys;p,a,b=map(os.fsencode,sys.argv[1:]);s=open(p,"rb").read();assert s.count(a)==1;open(p,"wb").write(s.replace(a,b))'`,
};

/** Turns a file from one text into another. Only a file that was seen `whole` may be overwritten. */
export function editCall(tools: Toolbox, path: string, from: string, to: string, whole: boolean): Call | null {
  const [oldText, newText] = excerpts(from, to);
  if (tools.has("edit_file")) return { name: "edit_file", input: { path, old_text: oldText, new_text: newText } };
  if (tools.has("write_file") && whole) return { name: "write_file", input: { path, content: to } };
  return terminal(tools, [REPLACE[languageOf(path) ?? "python"], ...[path, oldText, newText].map(quote)].join(" "));
}
