import { z } from "zod";
import { parseJson } from "../../grading/reward.js";

/** The published files hold these lists as JSON text. */
const testNames = z.preprocess(
  (given) => (typeof given === "string" && given !== "" ? parseJson(given) : given || []),
  z.array(z.string(), "expected a list of test names"),
);
const optionalText = z.string().nullish();

/** A row of a SWE-bench data set. */
export const instanceSchema = z.looseObject({
  instance_id: z.string().regex(/^\w[\w.-]*$/, "expected a name such as django__django-11400"),
  repo: z.string(),
  base_commit: z.string().regex(/^\w+$/, "expected a commit's hash"),
  problem_statement: z.string(),
  patch: optionalText,
  test_patch: optionalText,
  version: z.string('expected text such as "3.10", since as a number that is 3.1').nullish(),
  FAIL_TO_PASS: testNames,
  PASS_TO_PASS: testNames,
  /** Data sets made for release 5 of SWE-bench's package have these too. */
  eval_script: optionalText,
  log_parser: optionalText,
  eval_type: optionalText,
});
export type Instance = z.output<typeof instanceSchema>;

/** Data sets that borrow SWE-bench's columns have these, and are graded by other tools in other images. */
const OTHER_TOOLS_KEYS = ["docker_image", "image_name", "dockerhub_tag", "install_config", "test_cmds"];

/** Why an instance cannot be run as its makers meant, as far as that shows without SWE-bench's package. */
export function whyUnsupported(instance: Instance): string | undefined {
  const foreign = OTHER_TOOLS_KEYS.find((key) => instance[key]);
  if (foreign && !instance.eval_script) return `it has ${foreign}, so it is for another evaluator than SWE-bench's`;
  if (instance.FAIL_TO_PASS.length === 0) return "it has no FAIL_TO_PASS tests, so doing nothing would pass";
  if (!instance.test_patch) return "it has no test_patch";
  return instance.problem_statement.trim() === "" ? "it has no problem_statement" : undefined;
}
