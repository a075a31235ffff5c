import type { Turn, TurnReply } from "../../support/protocols.js";

const SHELLS = /^(bash|shell|exec_command|shell_command|run_shell_command|run_terminal_(cmd|command))$/i;

/** A strict schema requires its optional arguments too, and allows null for them. */
function fillerFor({ type, anyOf }: { type?: string; anyOf?: unknown } = {}): unknown {
  if (anyOf) return null;
  return type === "boolean" ? false : "Write the answer";
}

/** Calls whichever shell tool the CLI offers, with its required arguments. */
export function runInShell({ tools }: Turn, command: string): TurnReply | null {
  if (tools.some(({ name }) => name === "exec")) {
    return {
      call: { name: "exec", arguments: `text(await tools.exec_command({ cmd: ${JSON.stringify(command)} }));` },
    };
  }
  const shell = tools.find(({ name }) => SHELLS.test(name));
  if (!shell) return null;
  const { properties, required = [] } = shell.parameters as { properties: Record<string, object>; required?: string[] };
  const others = required.map((key) => [key, fillerFor(properties[key])]);
  return {
    call: {
      name: shell.name,
      arguments: { ...Object.fromEntries(others), ["cmd" in properties ? "cmd" : "command"]: command },
    },
  };
}
