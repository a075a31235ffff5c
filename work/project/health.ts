import { decodeExactly } from "../../harness/workflow/backlog/encoding.js";
import { PLANNING, QUESTION, RESPONSE } from "../../harness/workflow/backlog/layout.js";
import { firstLine } from "../../harness/workflow/backlog/markdown.js";
import { verifyCommandOf } from "../../harness/workflow/backlog/planning.js";
import { questionIn, saidIn } from "../../harness/workflow/backlog/question.js";
import { DecodingError } from "../../lib/input/decoding.js";
import { clip } from "../../lib/text/clip.js";
import { readProjectFile, requireFolder, UnusableFileError } from "./project-files.js";

export interface HealthTools {
  dirtyPaths(): Promise<string[]>;
  /** Must run it in a sandbox: a model can edit the planning file. */
  run(command: string): Promise<{ passed: boolean; output: string }>;
}

export interface HealthCheck {
  name: string;
  ok: boolean;
  detail: string;
}

type Finding = Omit<HealthCheck, "name">;

const MAX_PATHS = 10;
const OUTPUT_CHARACTERS = 2000;

function textOf(directory: string, path: string): string {
  return decodeExactly(readProjectFile(directory, path) ?? Buffer.of(), path);
}

async function checkQuestion(directory: string): Promise<Finding> {
  const question = questionIn(textOf(directory, QUESTION));
  if (!question) return { ok: true, detail: "No question is waiting." };
  if (saidIn(textOf(directory, RESPONSE))) return { ok: true, detail: "The next run takes up the answer." };
  return { ok: false, detail: `${QUESTION} asks "${firstLine(question, 200)}". Answer in ${RESPONSE}.` };
}

async function checkTree(tools: HealthTools): Promise<Finding> {
  const paths = await tools.dirtyPaths();
  if (paths.length === 0) return { ok: true, detail: "No change is waiting for you to commit it." };
  const more = paths.length > MAX_PATHS ? `, and ${paths.length - MAX_PATHS} more` : "";
  return { ok: false, detail: `Not committed: ${paths.slice(0, MAX_PATHS).join(", ")}${more}.` };
}

async function checkVerify(directory: string, tools: HealthTools): Promise<Finding> {
  const command = verifyCommandOf(textOf(directory, PLANNING));
  if (!command) return { ok: true, detail: `Nothing was run: ${PLANNING} names no command under "Verify".` };
  const { passed, output } = await tools.run(command);
  const outcome = passed ? "passes." : `fails.\n${clip(output.trim(), OUTPUT_CHARACTERS)}`;
  return { ok: passed, detail: `\`${command}\` ${outcome}`.trim() };
}

/**
 * Checks the working tree before the verify command can leave files in it. An unusable file fails only its own check.
 */
export async function workHealth(
  directory: string,
  tools: HealthTools,
): Promise<{ ok: boolean; checks: HealthCheck[] }> {
  requireFolder(directory);
  const refused = (error: unknown): Finding => {
    if (error instanceof DecodingError || error instanceof UnusableFileError)
      return { ok: false, detail: error.message };
    throw error;
  };
  const checks = [
    { name: "question", ...(await checkQuestion(directory).catch(refused)) },
    { name: "tree", ...(await checkTree(tools)) },
    { name: "verify", ...(await checkVerify(directory, tools).catch(refused)) },
  ];
  return { ok: checks.every(({ ok }) => ok), checks };
}
