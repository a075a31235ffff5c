import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, sep } from "node:path";
import { hashJson } from "../../lib/hash.js";
import { packagePath, packageVersion } from "../../lib/package-files.js";

/** The folders whose code and prompts a worker runs. */
const FOLDERS = ["lib", "harness", "benchmark", "analysis", "store", "experiments"];
const SOURCE = /\.(ts|mjs|md)$|Dockerfile$/;
/** Tasks and harnesses are sent with each job, so they are left out of the hash. */
const SENT = /^(benchmark\/tasks|harness\/library)\//;
const STAMP = packagePath("dist/source-hash.txt");

function hashSources(): string {
  const paths = FOLDERS.flatMap((folder) =>
    readdirSync(packagePath(folder), { recursive: true, encoding: "utf8" }).map((path) =>
      join(folder, path).replaceAll(sep, "/"),
    ),
  );
  const sources = paths.filter((path) => SOURCE.test(path) && !SENT.test(path)).sort();
  return hashJson(sources.map((path) => readFileSync(packagePath(path), "utf8").replaceAll("\r\n", "\n"))).slice(0, 8);
}

/** A step of the build. The package ships no sources, so their hash goes with the compiled code. */
export function stampBuild(): void {
  writeFileSync(STAMP, hashSources());
}

/** The hash of the sources that this process runs, or that it was compiled from. */
export function ownBuild(): string {
  const isCompiled = import.meta.url.endsWith(".js") && existsSync(STAMP);
  return isCompiled ? readFileSync(STAMP, "utf8") : hashSources();
}

/**
 * The version that coordinator and worker must share. It includes the build's hash, because two checkouts can have the
 * same version number and different code.
 */
export function ownVersion(): string {
  return `${packageVersion()} (build ${ownBuild()})`;
}
