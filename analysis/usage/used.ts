import type { TrajectoryEvent } from "../../harness/loop/events.js";
import { listedTools } from "../../harness/mcp/tool-list.js";
import { parseSkill } from "../../harness/tools/skills.js";
import { isObject } from "../../lib/is-object.js";
import { argumentsOf } from "../patterns/tool-effects.js";

type CallEvent = Extract<TrajectoryEvent, { kind: "tool_call" }>;

/** Whether one trial used a component. Null if its trajectory cannot tell. */
export type UseTest = (events: readonly TrajectoryEvent[]) => boolean | null;

/** A shorter line could be in any output by chance. */
const MIN_DISTINCTIVE_LENGTH = 40;
/** Codex and Pi call MCP tools from scripts. */
const SCRIPT_TOOL = /^(exec|codemode)$/;

/** The calls that reached a tool. One that could not be understood did not. */
function callsIn(events: readonly TrajectoryEvent[]): CallEvent[] {
  return events.filter((event): event is CallEvent => event.kind === "tool_call" && event.result.error !== "protocol");
}

/** Each client joins a server's and a tool's name with its own separators, and replaces its own set of characters. */
const plain = (name: string): string => name.replace(/[^a-z\d]+/gi, "_").replace(/^mcp_/, "");

/** The names of the tools that one call runs. */
function namesCalled({ call }: CallEvent): string[] {
  const given = argumentsOf(call);
  // Grok calls every MCP tool through this one.
  if (call.name === "use_tool") return [String(given.tool_name)];
  if (!SCRIPT_TOOL.test(call.name)) return [call.name];
  const script = String(given.input ?? given.code);
  return Array.from(script.matchAll(/\btools(?:\.|\[["'`])([\w-]+)(?:["'`]\])?\s*\(/g), ([, name = ""]) => name);
}

/** Clients cut a long name short, and end it with a hash or the name's own end. */
const KEPT_OF_LONG_NAME = 25;
const LONG_NAME = 56;

function usesServer(server: string, hasOwnAgent: boolean): UseTest {
  return (events) => {
    const tools = listedTools(events, server);
    if (!tools) return null;
    const qualified = tools.map((tool) => plain(`mcp_${server}_${tool}`));
    const isServers = (name: string): boolean =>
      name.startsWith(`mcp__${server}__`) ||
      qualified.some(
        (full) =>
          full === plain(name) ||
          (name.length >= LONG_NAME && plain(name).startsWith(full.slice(0, KEPT_OF_LONG_NAME))),
      ) ||
      // A user's own agent may offer the tools under the server's names for them.
      (hasOwnAgent && tools.includes(name));
    return callsIn(events).flatMap(namesCalled).some(isServers);
  };
}

/**
 * A skill is used if the model asks a skill tool for it, names a file in its folder, or is shown its text by any other
 * call, such as a `cat` with a wildcard.
 */
function usesSkill(name: string, text: string, isCli: boolean): UseTest {
  const { description, body } = parseSkill(name, text);
  // Our own loop puts a skill that has no description into the prompt.
  if (description === null && !isCli) return () => true;
  const names = [name, /^name:\s*["']?(.*?)["']?\s*$/m.exec(text)?.[1] ?? name];
  const lines = body.split("\n").map((line) => line.trim());
  // The description of a skill that has none is its first line, which a CLI may list.
  const [longest = ""] = lines.slice(description === null ? 1 : 0).sort((a, b) => b.length - a.length);
  const isDistinctive = longest.length >= MIN_DISTINCTIVE_LENGTH && !description?.includes(longest);
  const opens = ({ call, result }: CallEvent): boolean => {
    if (result.error) return false;
    const asksForIt = Object.values(argumentsOf(call)).some((value) => names.some((one) => one === value));
    if (/skill/i.test(call.name) && asksForIt) return true;
    return call.arguments.includes(`skills/${name}/`) || (isDistinctive && result.text.includes(longest));
  };
  return (events) => callsIn(events).some(opens);
}

/** How to tell that a component was used, from a stored harness. Null unless it is a skill, a tool or an MCP server. */
export function useTestOf(component: string, content: Readonly<Record<string, unknown>>): UseTest | null {
  const [, group, name = ""] = /^(skills|tools|mcp)\.(.+)$/.exec(component) ?? [];
  const { agent, [component]: value } = content;
  if (group === "tools") return (events) => callsIn(events).some(({ call }) => call.name === name);
  if (group === "mcp") return usesServer(name, isObject(agent) && "command" in agent);
  return group ? usesSkill(name, String(isObject(value) ? value.text : value), agent !== undefined) : null;
}
