import { join } from "node:path";
import { ADAPTERS, type AgentName } from "../../../harness/cli-agents/adapters.js";
import { runInShell } from "../../../tests/harness/cli-agents/shell-call.js";
import type { TurnScript } from "../../../tests/support/protocols.js";
import { write } from "./world.js";

/** A skill's body, or for a CLI with no skills an instruction file in a subfolder. */
function lateFile(name: AgentName): string {
  const { skillsFolders, instructionFile } = ADAPTERS[name];
  return skillsFolders[0] ? `${skillsFolders[0]}/beans/SKILL.md` : `src/${instructionFile}`;
}

export function writeTask(folder: string): string {
  const inside = (path: string): string => join(folder, "tasks", "beans", path);
  write(inside("task.toml"), "[environment]\nallow_internet = false\n");
  write(inside("instruction.md"), "Count the beans, and write the answer to answer.txt.");
  write(inside("environment/README.md"), "The jar is in src.\n");
  write(inside("environment/src/jar.js"), "exports.beans = 6 * 7;\n");
  write(inside("tests/test.sh"), 'read -r answer <answer.txt; echo $((answer == 42)) >"$VERIFIER_DIR/reward.txt"\n');
  return join(folder, "tasks");
}

/** Two harnesses that differ only in the text of the late file. */
export function writeArms(folder: string, name: AgentName): string[] {
  const hasSkills = ADAPTERS[name].skillsFolders.length > 0;
  const part = hasSkills ? { skills: ["beans"] } : { instructions: { [lateFile(name)]: "beans/SKILL.md" } };
  return ["singly", "in-pairs"].map((arm) => {
    write(join(folder, arm, "harness.json"), JSON.stringify({ agent: name, limits: { seconds: 600 }, ...part }));
    write(join(folder, arm, "beans/SKILL.md"), `---\ndescription: Use it to count beans.\n---\nCount them ${arm}.\n`);
    return join(folder, arm);
  });
}

/**
 * Twelve calls, of which the tenth opens the late file, so that two arms can share ten at most. No command prints a time.
 * Both arms get the same replies with the same ids, so any difference between their requests is the CLI's own.
 */
export function scriptFor(name: AgentName): TurnScript {
  const commands = [
    "ls",
    "cat README.md",
    "grep -rn beans src",
    "cat missing.txt",
    "node -p 'require(\"./src/jar.js\").beans'",
    "echo 41 > answer.txt",
    "grep -x 42 answer.txt",
    "seq 300",
    "pwd",
    `cat ${lateFile(name)}`,
    "echo 42 > answer.txt",
  ];
  return (turn) => {
    // Aider has no tools: it applies the edits in a reply's text.
    if (name === "aider") return { text: "answer.txt\n```\n42\n```\n" };
    const number = turn.toolResults.length;
    const command = commands[number];
    return { ...((command && runInShell(turn, command)) || { text: "Done." }), number };
  };
}
