import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { InfrastructureError } from "../../lib/errors.js";
import type { FileEntry } from "../../lib/files/tree.js";
import { listFiles } from "../../lib/files/tree.js";
import { packagePath } from "../../lib/package-files.js";
import { clip } from "../../lib/text/clip.js";
import { quote } from "../../lib/text/shell-quote.js";
import { nodeIn } from "../cli-agents/launch.js";
import type { Part } from "../loop/messages.js";
import { archiveOf } from "../sandboxes/docker/archive.js";
import { SANDBOXES } from "../sandboxes/registry.js";
import type { Sandbox } from "../sandboxes/sandbox.js";
import type { ToolResult } from "../tools/tool.js";
import type { CaptureConfig, Job } from "./job.js";
import { FIND_CHROMIUM } from "./layer.js";
import { partsOf, type Report, reportSchema, SEGMENT_HEIGHT, VIEWPORTS } from "./report.js";

export interface Capture extends Report {
  /** The facts and labelled pictures of every page that loaded. */
  evidence: Part[];
}

/** Runs a command on the harness's behalf. */
export type CommandRunner = (command: string, timeoutSeconds: number) => Promise<ToolResult>;

const TOOLS_FOLDER = `"\${TMPDIR:-/tmp}"/harness-lab-browser`;
const SCREENSHOTS_NAME = "harness-lab-screenshots";
const SCREENSHOTS_FOLDER = `"\${TMPDIR:-/tmp}"/${SCREENSHOTS_NAME}`;
/** Playwright's types, viewers and command-line tools are half of its package, so they are not copied. */
const UNUSED = /^(types|bin|lib\/(vite|tools))\//;
const MAX_BYTES = 2 ** 24;

async function entriesOf(folder: string, place: string): Promise<FileEntry[]> {
  const paths = listFiles(folder, (path) => !UNUSED.test(path));
  return Promise.all(
    paths.map(async (path) => {
      const bytes = await readFile(join(folder, path));
      return { path: place + path, kind: "file" as const, bytes, executable: false };
    }),
  );
}

/**
 * Copies our Playwright into the sandbox, unless it is already there. It is plain JavaScript, so it runs in any
 * sandbox.
 */
async function sendTools(sandbox: Sandbox, signal: AbortSignal): Promise<string | null> {
  if ((await sandbox.exec(`[ -f ${TOOLS_FOLDER}/ready ]`, { signal })).exitCode === 0) return null;
  const playwright = dirname(createRequire(import.meta.url).resolve("playwright-core/package.json"));
  const stdin = await archiveOf([
    ...(await entriesOf(packagePath("harness/browser/inside"), "")),
    ...(await entriesOf(playwright, "playwright-core/")),
  ]);
  const unpack = `mkdir -p ${TOOLS_FOLDER} && tar -xof - -C ${TOOLS_FOLDER} && : >${TOOLS_FOLDER}/ready`;
  const { exitCode, stderr } = await sandbox.exec(unpack, { stdin, signal });
  return exitCode === 0 ? null : `Playwright could not be copied into the sandbox: ${clip(stderr.trim(), 500)}`;
}

async function takeScreenshots(
  sandbox: Sandbox,
  job: Job,
  run: CommandRunner,
  signal: AbortSignal,
): Promise<string | null> {
  if ((await sandbox.exec(FIND_CHROMIUM, { signal })).exitCode !== 0) {
    const fix = SANDBOXES[sandbox.kind].runsImages
      ? "Use an image that has it."
      : "Install it, or use --sandbox docker.";
    return `Chromium is not on the sandbox's PATH. ${fix}`;
  }
  const problem = await sendTools(sandbox, signal);
  if (problem) return problem;
  const isolated = SANDBOXES[sandbox.kind].isolates;
  const config: CaptureConfig = { ...job, viewports: VIEWPORTS, segmentHeight: SEGMENT_HEIGHT, isolated };
  const prepare = `rm -rf ${SCREENSHOTS_FOLDER} && mkdir ${SCREENSHOTS_FOLDER} && cat >${TOOLS_FOLDER}/job.json`;
  const prepared = await sandbox.exec(prepare, { stdin: Buffer.from(JSON.stringify(config)), signal });
  if (prepared.exitCode !== 0) return `No folder could be made for them: ${clip(prepared.stderr.trim(), 500)}`;
  const args = `${TOOLS_FOLDER}/job.json ${SCREENSHOTS_FOLDER} "$(${FIND_CHROMIUM})" ${quote(job.command ?? "")}`;
  const seconds = job.startSeconds + 60 + job.pages.length * job.pageSeconds * 4;
  const { text, process } = await run(`${await nodeIn(sandbox)} ${TOOLS_FOLDER}/capture.mjs ${args}`, seconds);
  return process?.exitCode === 0 ? null : clip(text, 1500);
}

/** Serves the site and takes its pictures, all inside the sandbox. Only a dead sandbox makes it throw. */
export async function capture(sandbox: Sandbox, job: Job, run: CommandRunner, signal: AbortSignal): Promise<Capture> {
  const failed = (trouble: string): Capture => ({ pages: [], faults: [], trouble, evidence: [] });
  const trouble = await takeScreenshots(sandbox, job, run, signal);
  if (trouble) return failed(trouble);
  const read = async (file: string): Promise<string> => {
    const { exitCode, stdout } = await sandbox.exec(`base64 <${SCREENSHOTS_FOLDER}/${file}`, {
      maxBytes: MAX_BYTES,
      signal,
    });
    if (exitCode !== 0) throw new Error(`${file} could not be read back.`);
    return stdout.replace(/\s/g, "");
  };
  try {
    const report = reportSchema.parse(JSON.parse(Buffer.from(await read("report.json"), "base64").toString()));
    // The host sandbox's /tmp is a random folder.
    const folder = `${SANDBOXES[sandbox.kind].isolates ? await temporaryFolder(sandbox) : "$TMPDIR"}/${SCREENSHOTS_NAME}`;
    const evidence: Part[] = [];
    for (const page of report.pages) evidence.push(...(await partsOf(page, folder, read)));
    return { ...report, evidence };
  } catch (error) {
    if (error instanceof InfrastructureError || signal.aborted) throw error;
    return failed(clip(String(error), 500));
  }
}

async function temporaryFolder(sandbox: Sandbox): Promise<string> {
  return (await sandbox.exec(`printf %s "\${TMPDIR:-/tmp}"`)).stdout;
}
