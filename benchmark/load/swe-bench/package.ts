// SWE-bench's own Python package knows each repository's test commands and log parser. It is downloaded once.
import { spawnSync } from "node:child_process";
import { z } from "zod";
import { install } from "../../../harness/cli-agents/install.js";
import type { ImageOptions } from "../../../harness/sandboxes/docker/images.js";
import { InputError } from "../../../lib/errors.js";
import { packagePath } from "../../../lib/package-files.js";
import type { Instance } from "./instance.js";

const conversionSchema = z.union([
  z.object({ reason: z.string() }),
  z.object({ image: z.string(), script: z.string(), addedTests: z.array(z.string()) }),
]);

/** How SWE-bench evaluates an instance. `addedTests` are the files that its test patch creates. */
export type Evaluation = Exclude<z.output<typeof conversionSchema>, { reason: string }> & { packageFolder: string };

const DIFF_PARSER = "unidiff==0.7.5";

/** Release 5 reads an instance's own script, and no longer has the commands for the instances that lack one. */
export const releaseFor = (instance: Instance): string =>
  instance.eval_script ? "swebench==5.0.2" : "swebench==4.1.0";

export const pythonScript = (name: string): string => packagePath("benchmark", "load", "swe-bench", "python", name);

async function download(spec: string, options: ImageOptions): Promise<string> {
  // Both packages are pure Python, so the platform does not matter.
  const origin = { registry: "pypi", spec, withoutDependencies: true } as const;
  return (await install(origin, { architecture: "x64", python: "3.11" }, options)).folder;
}

/** Gives each instance's evaluation, or the reason that it has none. */
export async function evaluationsOf(
  instances: readonly Instance[],
  release: string,
  options: ImageOptions,
): Promise<(Evaluation | { reason: string })[]> {
  const packageFolder = await download(release, options);
  const folders = [packageFolder, await download(DIFF_PARSER, options)];
  const args = ["-I", "-S", "-B", "-X", "utf8", pythonScript("convert.py"), ...folders];
  const input = JSON.stringify(instances);
  const { status, stdout, stderr, error } = spawnSync("python3", args, {
    input,
    encoding: "utf8",
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  if (status !== 0) {
    const cause = stderr?.trim().split("\n").at(-1) || error?.message;
    throw new InputError(`SWE-bench's package, which needs python3 to be 3.10 or later, did not run: ${cause}`);
  }
  return z
    .array(conversionSchema)
    .parse(JSON.parse(stdout))
    .map((conversion) => ({ ...conversion, packageFolder }));
}
