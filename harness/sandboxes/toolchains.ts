import { execFile } from "node:child_process";
import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";

export interface Toolchains {
  /** Folders for PATH. */
  binaries: string[];
  /** Folders that those programs need to see. */
  prefixes: string[];
}

const PYTHON_PLACES = "import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep='\\n')";

async function findToolchains(): Promise<Toolchains> {
  const node = dirname(realpathSync(process.execPath));
  const python = await promisify(execFile)("python3", ["-I", "-c", PYTHON_PLACES]).catch(() => null);
  const [executable, ...prefixes] = python?.stdout.trim().split("\n") ?? [];
  return { binaries: executable ? [node, dirname(executable)] : [node], prefixes: [dirname(node), ...prefixes] };
}

let found: Promise<Toolchains> | undefined;

/** Where Node and Python really are. Version managers put shims on PATH, which fail without the user's home. */
export function hostToolchains(): Promise<Toolchains> {
  found ??= findToolchains();
  return found;
}
