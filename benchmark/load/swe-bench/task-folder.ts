// An instance becomes a task folder in Harbor's format, so that workers, `regrade` and `shell` need nothing more.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stringify } from "smol-toml";
import { listFiles } from "../../../lib/files/tree.js";
import { hashJson } from "../../../lib/hash.js";
import { fillPrompt } from "../../../lib/package-files.js";
import { quote } from "../../../lib/text/shell-quote.js";
import type { Instance } from "./instance.js";
import { type Evaluation, pythonScript } from "./package.js";

const WORKDIR = "/testbed";
/** SWE-bench's own limit on an evaluation. */
const VERIFIER_SECONDS = 1800;
/** The files of SWE-bench's package that grade.py imports. */
const GRADING_MODULE = /^(types|harness\/(grading|infra_failure|(constants|log_parsers)\/\w+))\.py$/;
const SOLUTION_SCRIPT = `#!/bin/bash
git apply "$SOLUTION_DIR/patch.diff" || patch --batch --fuzz=5 -p1 -i "$SOLUTION_DIR/patch.diff"
`;

/** Conda's base Python runs the parser, since the repository's own can be as old as 3.5. */
function graderScript({ addedTests }: Evaluation): string {
  return `#!/bin/bash
# The test patch would not apply over a file of the same name that the agent wrote.
rm -rf -- ${addedTests.map(quote).join(" ")}
log=$(mktemp)
env -u TESTS_DIR -u VERIFIER_DIR -u SOLUTION_DIR bash "$TESTS_DIR/eval.sh" </dev/null >"$log" 2>&1
python=/opt/miniconda3/bin/python
[ -x "$python" ] || python=python3
"$python" -I -S -B -X utf8 "$TESTS_DIR/grade.py" "$log" "$VERIFIER_DIR"
`;
}

function gradingModules(packageFolder: string): Record<string, string> {
  const root = join(packageFolder, "swebench");
  const paths = listFiles(root, (path) => !path.startsWith("resources")).filter((path) => GRADING_MODULE.test(path));
  return Object.fromEntries(paths.map((path) => [`tests/swebench/${path}`, readFileSync(join(root, path), "utf8")]));
}

function filesOf(instance: Instance, evaluation: Evaluation): Record<string, string> {
  const { instance_id, repo, version, FAIL_TO_PASS, PASS_TO_PASS, log_parser, eval_type, patch } = instance;
  const settings = {
    metadata: { category: repo },
    verifier: { timeout_sec: VERIFIER_SECONDS },
    environment: { docker_image: evaluation.image, workdir: WORKDIR },
  };
  const slots = { repo, workdir: WORKDIR, issue: instance.problem_statement.trim() };
  return {
    "task.toml": stringify(settings),
    "instruction.md": fillPrompt("benchmark/prompts/swe-bench.md", slots),
    "tests/test.sh": graderScript(evaluation),
    "tests/eval.sh": evaluation.script,
    "tests/grade.py": readFileSync(pythonScript("grade.py"), "utf8"),
    "tests/instance.json": JSON.stringify({
      instance_id,
      repo,
      version,
      FAIL_TO_PASS,
      PASS_TO_PASS,
      log_parser,
      eval_type,
    }),
    ...gradingModules(evaluation.packageFolder),
    ...(patch && { "solution/solve.sh": SOLUTION_SCRIPT, "solution/patch.diff": patch }),
  };
}

/** Writes the task under `cache`, unless it is there already, and returns its folder. */
export function writeTaskFolder(instance: Instance, evaluation: Evaluation, cache: string): string {
  const files = filesOf(instance, evaluation);
  const folder = join(cache, hashJson(files), instance.instance_id);
  if (existsSync(folder)) return folder;
  mkdirSync(dirname(folder), { recursive: true });
  const draft = mkdtempSync(join(cache, ".draft-"));
  try {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(draft, path)), { recursive: true });
      writeFileSync(join(draft, path), text);
    }
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    // Another process may have written the same task first.
    if (!existsSync(folder)) throw error;
  }
  return folder;
}
