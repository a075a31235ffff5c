import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { withEndpoint } from "./endpoint.js";
import type { Dialect, Tally } from "./endpoint-process.js";
import type { Workload } from "./workload.js";

export interface Launch {
  program: string;
  args: string[];
  env?: Record<string, string>;
}

/** A runner, set up for the workload. */
export interface Contender {
  name: string;
  dialect: Dialect;
  inDocker: boolean;
  version(): Promise<string>;
  /** Writes what the run needs into `folder`, which is also its working directory. This is not timed. */
  prepare(workload: Workload, url: string, folder: string): Launch;
  /** How many trials passed, by the runner's own records. */
  passed(folder: string, stdout: string, workload: Workload): number | Promise<number>;
}

export interface Measurement {
  wallMs: number;
  tally: Tally;
  stderr: string;
}

/** An empty home and none of the caller's variables but Docker's, so that no key or personal setting reaches a tool. */
function plainEnvironment(home: string): NodeJS.ProcessEnv {
  const docker = Object.entries(process.env).filter(([name]) => name.startsWith("DOCKER_"));
  const base = { PATH: process.env.PATH, HOME: home, LANG: "C.UTF-8", DOCKER_CONFIG: join(homedir(), ".docker") };
  return { ...base, ...Object.fromEntries(docker) };
}

export function execute({ program, args, env }: Launch, folder: string): Promise<{ stdout: string; stderr: string }> {
  const options = { cwd: folder, env: { ...plainEnvironment(folder), ...env }, maxBuffer: 2 ** 28 };
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      if (error)
        reject(new Error(`${program} ended with ${error.code ?? error.signal}:\n${(stdout + stderr).slice(-2000)}`));
      else resolve({ stdout, stderr });
    });
    child.stdin?.end();
  });
}

/** The folder is kept after a failure, because the tool's logs are in it. */
export async function withFolder<Value>(work: (folder: string) => Promise<Value>): Promise<Value> {
  const folder = mkdtempSync(join(tmpdir(), "runner-bench-"));
  const value = await work(folder).catch((error: Error) => {
    throw new Error(`${error.message}\nIts files are in ${folder}.`, { cause: error });
  });
  rmSync(folder, { recursive: true, force: true });
  return value;
}

/** One whole run, from launch to exit. It throws unless the endpoint and the runner agree that all the work was done. */
export function measure(contender: Contender, workload: Workload): Promise<Measurement> {
  const { dialect, inDocker } = contender;
  const { commands, trials } = workload;
  return withFolder(async (folder) => {
    const { value, tally } = await withEndpoint({ dialect, commands, inDocker }, trials, async (url) => {
      const launch = contender.prepare(workload, url, folder);
      const began = performance.now();
      const { stdout, stderr } = await execute(launch, folder);
      const wallMs = performance.now() - began;
      const passed = await contender.passed(folder, stdout, workload);
      if (passed !== trials) throw new Error(`${contender.name} recorded ${passed} of ${trials} trials as passed.`);
      return { wallMs, stderr };
    });
    return { ...value, tally };
  });
}
