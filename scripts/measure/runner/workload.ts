import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** What every tool is asked to do. */
export interface Workload {
  image: string;
  trials: number;
  commands: number;
  concurrency: number;
}

export const COMMANDS = 40;
export const INSTRUCTION = "Run the commands that keep the ledger.";
export const COUNT_LEDGER = "wc -l < ledger";

/**
 * Its output proves that every earlier command ran in the same fresh workspace, and says on which machine. It uses only
 * bash's builtins, so that the time is the runner's and not the command's.
 */
export function commandAt(step: number): string {
  const count = `echo ${step} >> ledger; read -d '' -a lines < ledger`;
  return `${count}; [ -e /.dockerenv ] && where=' in Docker'; echo "ran \${#lines[@]} on $HOSTNAME$where."`;
}

export function readReceipt(output: string): { count: number; machine: string; docker: boolean } | null {
  const [, count, machine, docker] = /ran (\d+) on (\S+?)( in Docker)?\.(?:\s|$)/.exec(output) ?? [];
  return machine === undefined ? null : { count: Number(count), machine, docker: docker !== undefined };
}

/** Returns `folder`. */
export function writeFiles(folder: string, files: Record<string, string>): string {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content, { mode: name.endsWith(".sh") ? 0o755 : 0o644 });
  }
  return folder;
}

/** A Harbor task that passes only if all the commands ran. `environment` holds lines of that table in task.toml. */
export function writeTask(parent: string, commands: number, environment: readonly string[]): string {
  const reward = `"\${VERIFIER_DIR:-/logs/verifier}/reward.txt"`;
  return writeFiles(join(parent, "ledger"), {
    "instruction.md": `${INSTRUCTION}\n`,
    "task.toml": ["[environment]", 'workdir = "/app"', ...environment, ""].join("\n"),
    "environment/README.md": "The ledger goes here.\n",
    "tests/test.sh": `#!/bin/bash\necho $(( $(${COUNT_LEDGER}) == ${commands} )) > ${reward}\n`,
  });
}
