import { isObject } from "../../../lib/is-object.js";
import type { ToolCall } from "../../loop/messages.js";
import type { ToolSpec } from "../model.js";
import { readLooseJson } from "./loose-json.js";

export type WrittenCall = Omit<ToolCall, "id">;

interface Found {
  calls: WrittenCall[];
  end: number;
}

const OPEN = "<tool_call>";
const CLOSE = "</tool_call>";

/** Where a call, or a result that the model made up, may begin. Untagged JSON counts only at the start of a line. */
const OPENING =
  /(?<tag><tool[_-]?call>|\[TOOL_CALLS\]|(?=<function=))|(?<result>^<tool_(?:result|response)\b)|^[ \t]*(?:```\w*\s*)?(?=[{[])(?!\[TOOL_CALLS\])/gim;

/** The length of what an anchored pattern matches at `at`. */
const skip = (pattern: RegExp, text: string, at: number): number => pattern.exec(text.slice(at))?.[0].length ?? 0;

function callIn(value: unknown): WrittenCall | null {
  if (!isObject(value)) return null;
  if (isObject(value.function)) return callIn(value.function);
  const nameKey = ["name", "tool", "tool_name", "function"].find((key) => typeof value[key] === "string");
  if (!nameKey) return null;
  const { [nameKey]: name, ...rest } = value;
  const given = rest.arguments ?? rest.parameters ?? rest.args ?? rest.input ?? ("arguments" in rest ? {} : rest);
  return { name: String(name), arguments: typeof given === "string" ? given : JSON.stringify(given) };
}

function jsonCalls(text: string, start: number): Found | null {
  const at = start + skip(/^\s*(?:```\w*\s*)?/, text, start);
  const read = /[{[]/.test(text.charAt(at)) ? readLooseJson(text, at) : null;
  if (!read) return null;
  const calls = [read.value].flat().map(callIn);
  if (calls.length === 0 || !calls.every((call) => call !== null)) return null;
  return { calls, end: read.end + skip(/^(?:\s*```(?![^\s<]))?/, text, read.end) };
}

/** Qwen's coders are trained on `<function=NAME><parameter=KEY>value</parameter></function>`, where all is text. */
function xmlCall(text: string, start: number, tools: readonly ToolSpec[]): Found | null {
  const [whole, name = "", body = ""] = /^\s*<function=([^<>\s]+)>(.*?)<\/function>/s.exec(text.slice(start)) ?? [];
  if (!whole) return null;
  const properties = tools.find((tool) => tool.name === name)?.parameters.properties;
  const entries = [...body.matchAll(/<parameter=([^<>\s]+)>\n?(.*?)\n?(<\/parameter>|$)/gs)]
    .filter(([, , , closed]) => closed)
    .map(([, key = "", value = ""]) => {
      const schema = isObject(properties) ? properties[key] : null;
      if (!isObject(schema) || schema.type === "string") return [key, value];
      const read = readLooseJson(`[${value}]`, 0)?.value;
      return [key, Array.isArray(read) && read.length === 1 ? read[0] : value];
    });
  // Llama writes JSON between the same outer tags.
  const json = entries.length > 0 ? JSON.stringify(Object.fromEntries(entries)) : body.trim() || "{}";
  return { calls: [{ name, arguments: json }], end: start + whole.length };
}

/**
 * The arguments end with the closing tag, so they never parse and the loop runs nothing. The tag comes last so that
 * the parser's error, which the model is shown, is about the model's own mistake.
 */
function malformedCall(text: string, start: number, close: RegExpExecArray | null): Found {
  const rest = text.slice(start);
  const body = rest.slice(0, close?.index).trim();
  const name = nameIn(body) ?? "tool_call";
  return {
    calls: [{ name, arguments: `${body}\n${CLOSE}` }],
    end: start + (close ? close.index + close[0].length : rest.length),
  };
}

export const isMalformed = (call: WrittenCall): boolean => call.arguments.endsWith(CLOSE);

/** Finds where a malformed call ends. Tags in the middle of its lines may be text that it quotes, which must not run. */
function closingTag(rest: string): RegExpExecArray | null {
  let quoted = 0;
  for (const tag of rest.matchAll(/<\/tool[_-]?call>|(?=<tool[_-]?call>)/gi)) {
    const closes = tag[0] !== "";
    if (rest[tag.index - 1] === "\n" || (closes && quoted === 0)) return tag;
    quoted += closes ? -1 : 1;
  }
  return null;
}

function nameIn(body: string): string | undefined {
  return /(?:\b(?:name|tool)["']?\s*:\s*["']|<function=)([\w.-]+)/.exec(body)?.[1];
}

function taggedCalls(text: string, start: number, tools: readonly ToolSpec[]): Found {
  const found = jsonCalls(text, start) ?? xmlCall(text, start, tools);
  if (!found) return malformedCall(text, start, closingTag(text.slice(start)));
  return { ...found, end: found.end + skip(/^[\s}]*<\/tool[_-]?call>/i, text, found.end) };
}

/** Without tags, JSON is a call only if it names a tool: a model may well quote a package.json. */
function untaggedCalls(text: string, start: number, tools: readonly ToolSpec[]): Found | null {
  const isTool = (name: string | undefined): boolean => tools.some((tool) => tool.name === name);
  const found = jsonCalls(text, start);
  if (found) {
    if (!found.calls.every(({ name }) => isTool(name))) return null;
    return { ...found, end: found.end + skip(/^\s*<\/tool[_-]?call>/i, text, found.end) };
  }
  const opening = /^\{\s*["']?(?:name|tool)["']?\s*:\s*["']([\w.-]+)/.exec(text.slice(start));
  if (!isTool(opening?.[1])) return null;
  return malformedCall(text, start, /\n```|<\/tool[_-]?call>/i.exec(text.slice(start)));
}

/** Splits a reply into its prose and the calls written in it. Whatever follows `maxCalls` calls is dropped. */
export function parseTextCalls(
  text: string,
  tools: readonly ToolSpec[],
  maxCalls = Number.POSITIVE_INFINITY,
): { prose: string; calls: WrittenCall[] } {
  const calls: WrittenCall[] = [];
  let prose = "";
  let done = 0;
  for (const { 0: opening, index, groups } of text.matchAll(OPENING)) {
    if (index < done) continue;
    // What follows an invented result rests on it, so it is dropped.
    if (groups?.result !== undefined && calls.length > 0)
      return { prose: (prose + text.slice(done, index)).trim(), calls };
    // A tag in backticks is being talked about.
    if (groups?.result !== undefined || text[index - 1] === "`") continue;
    const found = (groups?.tag === undefined ? untaggedCalls : taggedCalls)(text, index + opening.length, tools);
    if (!found) continue;
    prose += text.slice(done, index);
    calls.push(...found.calls);
    if (calls.length >= maxCalls) return { prose: prose.trim(), calls: calls.slice(0, maxCalls) };
    done = found.end;
  }
  return { prose: (prose + text.slice(done)).trim(), calls };
}

/** A call in the form that the prompt asks for. A malformed one is shown as it was written. */
export function renderTextCall(call: WrittenCall): string {
  if (isMalformed(call)) return `${OPEN}\n${call.arguments}`;
  return `${OPEN}\n{"name": ${JSON.stringify(call.name)}, "arguments": ${call.arguments}}\n${CLOSE}`;
}
