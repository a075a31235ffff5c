import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { DEFAULT_BASE_IMAGE } from "../../harness/sandboxes/docker/images.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { writeTree } from "../../lib/files/tree.js";

const FILES = {
  "task.toml": `# instruction.md is the agent's first message, and environment/ holds the files that it works on.
# It never sees tests/ or solution/. After each edit, run check-tasks.

[metadata]
category = "bug-fix"
# The tests that the agent may run, and the files that it may not change.
test_command = "bash check.sh"
protected = ["check.sh"]
# With these programs on PATH, the task also runs without Docker.
requires = ["bash"]

[environment]
# For other tools, remove "requires", and name another image or add environment/Dockerfile.
docker_image = "${DEFAULT_BASE_IMAGE}"
network_mode = "no-network"
`,
  "instruction.md": "`bash total.sh 2 3 4` should print the sum of its arguments, 9, but it prints 4. Fix it.\n",
  "environment/total.sh": `total=0
for number in "$@"; do
  total=$((number))
done
echo "$total"
`,
  "environment/check.sh": `[ "$(bash total.sh 2 3 4)" = 9 ] && echo "The test passes."\n`,
  "tests/test.sh": `#!/bin/bash
# The hidden grader. It runs in the work directory after the agent ends, and writes 1 for a pass or 0 for a failure.
reward=0
if [ "$(bash total.sh 10 -3 5)" = 12 ] && [ "$(bash total.sh)" = 0 ]; then
  reward=1
fi
echo "$reward" > "\${VERIFIER_DIR:-/logs/verifier}/reward.txt"
`,
  "solution/solve.sh": `#!/bin/bash
# The reference solution. check-tasks runs it to prove that the task can be solved.
cat > total.sh <<'END'
total=0
for number in "$@"; do
  total=$((total + number))
done
echo "$total"
END
`,
};

/** Writes a small working task to edit by hand, and returns its folder. Null if that folder is there already. */
export async function writeExampleTask(tasksFolder: string, name: string): Promise<string | null> {
  const folder = join(tasksFolder, name);
  if (existsSync(folder)) return null;
  const files = Object.entries(FILES).map(([path, text]) => ({
    path,
    kind: "file" as const,
    bytes: Buffer.from(text),
    executable: text.startsWith("#!"),
  }));
  try {
    mkdirSync(folder, { recursive: true });
    await writeTree(folder, files);
  } catch (error) {
    throw new InputError(`Cannot write a task to ${folder}: ${messageOf(error)}. Choose another --out.`);
  }
  return folder;
}
