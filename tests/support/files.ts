import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

/** Removed when the test ends. The space and the accent are there to catch code that cannot take them. */
export function tempFolder(onFinished = onTestFinished): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "lab tést ")));
  onFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export type Files = Record<string, string | Uint8Array | object>;

/** An object is written as JSON. Returns the folder. */
export function writeFiles(folder: string, files: Files): string {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    writeFileSync(join(folder, path), isRaw ? content : JSON.stringify(content));
  }
  return folder;
}

/** A task that needs only bash: it passes when answer.txt holds 42. `files` add to it or replace parts. */
export function writeTask(folder: string, files: Files = {}): string {
  return writeFiles(folder, {
    "task.toml": '[metadata]\ntest_command = "grep -x 42 answer.txt"\n[environment]\nnetwork_mode = "no-network"\n',
    "instruction.md": `Write the answer to answer.txt. This is ${folder.split("/").at(-1)}.`,
    "environment/answer.txt": "0\n",
    "tests/test.sh": '#!/bin/bash\n[ "$(<answer.txt)" = 42 ] && r=1 || r=0\necho $r > "$VERIFIER_DIR/reward.txt"\n',
    "solution/solve.sh": "#!/bin/bash\necho 42 > answer.txt\n",
    ...files,
  });
}

/** Tasks named task-1, task-2 and so on, in one folder. */
export function writeTasks(folder: string, count: number, files: Files = {}): string {
  for (let number = 1; number <= count; number++) writeTask(join(folder, `task-${number}`), files);
  return folder;
}
