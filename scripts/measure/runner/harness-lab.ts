import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import type { SandboxKind } from "../../../harness/sandboxes/registry.js";
import { InputError } from "../../../lib/errors.js";
import { packagePath } from "../../../lib/package-files.js";
import { type Contender, execute, type Launch, type Measurement } from "./contender.js";
import type { Dialect } from "./endpoint-process.js";
import { writeFiles, writeTask } from "./workload.js";

export const DIALECT: Dialect = { tool: "terminal", ending: { text: "Done." } };
export const NO_NETWORK = 'network_mode = "no-network"';

/** The kernel's own high-water mark, which sampling could miss. It includes DuckDB's native memory. */
const PRINT_PEAK = `process.on("exit", () => console.error("peak-kib", process.resourceUsage().maxRSS));`;
const resultSchema = z.object({ arms: z.tuple([z.object({ passed: z.number() })]) });

/** The command as it is installed: compiled, with no tsx. */
export function installed(args: readonly string[], nodeFlags: readonly string[] = []): Launch {
  if (!existsSync(packagePath("dist"))) throw new InputError("Build first: npx tsc -p tsconfig.build.json");
  return { program: process.execPath, args: [...nodeFlags, packagePath("bin", "harness-lab.js"), ...args] };
}

export function peakMebibytes({ stderr }: Measurement): number {
  return Number(/^peak-kib (\d+)$/m.exec(stderr)?.[1]) / 1024;
}

/** One arm, so forking plays no part: `baseline`, with room for the workload's steps. */
export function harnessLab(sandbox: SandboxKind = "docker", nodeFlags: readonly string[] = []): Contender {
  return {
    name: "harness-lab",
    dialect: DIALECT,
    inDocker: sandbox === "docker",
    version: async () => (await execute(installed(["--version"]), tmpdir())).stdout.trim(),
    prepare({ image, trials, commands, concurrency }, url, folder) {
      const harness = JSON.stringify({ extends: "baseline", limits: { steps: commands + 1 } });
      writeFiles(folder, { "bench/harness.json": harness, "peak.cjs": PRINT_PEAK });
      const args = [
        ...["run-benchmark", "--json", "--harness", join(folder, "bench")],
        ...["--tasks", writeTask(folder, commands, [NO_NETWORK])],
        ...["--model", "scripted", "--base-url", url, "--retries", "0"],
        ...["--repeats", String(trials), "--concurrency", String(concurrency)],
        ...["--sandbox", sandbox, ...(sandbox === "docker" ? ["--image", image] : [])],
      ];
      return installed(args, ["--require", join(folder, "peak.cjs"), ...nodeFlags]);
    },
    passed: (_folder, stdout) => resultSchema.parse(JSON.parse(stdout)).arms[0].passed,
  };
}
