import { join } from "node:path";
import { writeFiles } from "../../support/files.js";
import { openLab, shell, stepOf } from "../run/lab.js";

/** A grader that passes if the bash condition holds. */
export const graderOf = (condition: string) => ({
  "tests/test.sh": `#!/bin/bash\necho grading; if ${condition}; then echo 1; else echo 0; fi > "$VERIFIER_DIR/reward.txt"`,
});

/** A finished run with one task for each command, in which the agent runs that command. */
export async function storedRun(commands: string[], files = {}, more = {}) {
  const lab = await openLab((request) => {
    const number = Number(/Task (\d+)/.exec(JSON.stringify(request.messages))?.[1]);
    return stepOf(request) === 1 ? shell(commands[number - 1]) : { text: "Done." };
  }, commands.length);
  const { tasks, store, name: from } = lab.options;
  const editTask = (number: number, edits: object) => writeFiles(join(tasks, `task-${number}`), { ...edits });
  const editTasks = (edits: object) => commands.map((_, at) => editTask(at + 1, edits));
  commands.forEach(
    (_, at) => void editTask(at + 1, { "instruction.md": `Task ${at + 1}. See /etc/skel/.profile.`, ...files }),
  );
  await lab.run({ harness: "baseline", ...more });
  const passes = async (run: string) =>
    (await lab.query(`SELECT passed FROM trials WHERE run = '${run}' ORDER BY task`)).map(({ passed }) => passed);
  return { lab, editTask, editTasks, passes, options: { store, from, sandbox: "host" as const, ...more } };
}
