import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { AgentConfig } from "../../harness/cli-agents/agent-config.js";
import { HARNESS_FILE } from "../../harness/config/find-harness.js";
import type { HarnessContent } from "../../harness/config/harness.js";
import { entriesOf, type Program } from "../../harness/programs/program.js";
import { writeTree } from "../../lib/files/tree.js";

type Table = Record<string, unknown>;

interface ProgramLayer {
  component: string;
  program: Program;
  /** The harness.json that gives the component, from its `files` and `install`. */
  json(keys: Table): Table;
}

const PROGRAMS = "programs";

/** Takes the components that have a program out of the content. */
function splitOff(content: HarnessContent): { rest: HarnessContent; layers: ProgramLayer[] } {
  const layers: ProgramLayer[] = [];
  function without<Holder extends { agent?: AgentConfig }>(
    holder: Holder,
    component: string,
    place: (agent: Table) => Table,
  ): Holder {
    if (!holder.agent || !("command" in holder.agent)) return holder;
    const { program, ...agent } = holder.agent;
    if (!program) return holder;
    layers.push({ component, program, json: (keys) => place({ ...agent, ...keys }) });
    return { ...holder, agent: undefined };
  }
  const rest = { ...without(content, "agent", (agent) => ({ agent })) };
  for (const [key, value] of Object.entries(content.workflow ?? {})) {
    const [group, role = ""] = key.split(".");
    if (group !== "roles") continue;
    const place = (agent: Table): Table => ({ workflow: { roles: { [role]: { agent } } } });
    rest.workflow = { ...rest.workflow, [key]: without(value as { agent?: AgentConfig }, key, place) };
  }
  for (const [name, server] of Object.entries(content.mcp ?? {})) {
    if ("url" in server || !server.program) continue;
    const { program, ...settings } = server;
    layers.push({ component: `mcp.${name}`, program, json: (keys) => ({ mcp: { [name]: { ...settings, ...keys } } }) });
    rest.mcp = Object.fromEntries(Object.entries(rest.mcp ?? {}).filter(([other]) => other !== name));
  }
  return { rest, layers };
}

/** Each file is named itself, so that no .gitignore leaves it out. A link travels as one only inside a folder. */
function pathsOf({ files }: Program): string[] {
  const named = Object.keys(files).filter((path) => files[path]?.mode !== "link");
  return named.length < Object.keys(files).length ? [".", ...named] : named;
}

/**
 * Writes each program as a parent harness in a subfolder, where its files cannot collide with those of other
 * components. Returns the rest of the content, and the parent that it must extend.
 */
export async function writeProgramLayers(
  folder: string,
  content: HarnessContent,
): Promise<{ rest: HarnessContent; parent?: string }> {
  const { rest, layers } = splitOff(content);
  let last: string | undefined;
  for (const { component, program, json } of layers) {
    const place = join(folder, PROGRAMS, component);
    await writeTree(place, entriesOf(program, content.blobs ?? {}));
    const layer = { extends: last && `../${last}`, ...json({ files: pathsOf(program), install: program.install }) };
    writeFileSync(join(place, HARNESS_FILE), `${JSON.stringify(layer, null, 2)}\n`, { flag: "wx" });
    last = component;
  }
  if (!last) return { rest };
  // A program may hold an ignored file, such as .env, and users commit their candidates.
  writeFileSync(join(folder, PROGRAMS, ".gitignore"), "*\n");
  return { rest, parent: `./${PROGRAMS}/${last}` };
}
