import { execFile } from "node:child_process";
import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";

export interface Toolchains {
  /** Folders for PATH. */
  binaries: string[];
  /** Folders that those programs need to see. */
  prefixes: string[];
  /** The links between a virtual environment's python3 and the real one. If one is missing, PATH finds another Python. */
  links: string[];
  /** The settings of npm and pip inside those folders, which can hold a registry's password. */
  packageSettings: string[];
}

const PRINT_PYTHON_PATHS = "import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep='\\n')";

/**
 * The parts of a virtual environment to mount. Its whole folder is not mounted, because that may be a project's folder.
 */
const VIRTUAL_ENVIRONMENT = ["bin", "lib", "lib64", "include", "share", "pyvenv.cfg"];

/** Each path that a link leads through, up to the file itself. */
function linksFrom(path: string): string[] {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return [];
  const next = resolve(dirname(path), readlinkSync(path));
  return [next, ...linksFrom(next)];
}

async function findToolchains(): Promise<Toolchains> {
  const node = dirname(realpathSync(process.execPath));
  const pythonPaths = await promisify(execFile)("python3", ["-I", "-c", PRINT_PYTHON_PATHS]).catch(() => null);
  const [executable, prefix, basePrefix] = pythonPaths?.stdout.trim().split("\n") ?? [];
  const settings = [join(dirname(node), "etc/npmrc"), ...(basePrefix ? [join(basePrefix, "pip.conf")] : [])];
  const packageSettings = settings.filter((file) => existsSync(file)).map((file) => realpathSync(file));
  if (!executable || !prefix || !basePrefix) {
    return { binaries: [node], prefixes: [dirname(node)], links: [], packageSettings };
  }
  const python = dirname(executable);
  const isVirtual = prefix !== basePrefix;
  // Node's folder can be the system's, and then it holds another python3.
  const pythonFirst = isVirtual || existsSync(join(node, "python3"));
  return {
    binaries: pythonFirst ? [python, node] : [node, python],
    prefixes: [dirname(node), basePrefix, ...(isVirtual ? VIRTUAL_ENVIRONMENT.map((name) => join(prefix, name)) : [])],
    links: linksFrom(executable).filter((path) => existsSync(path) && realpathSync(path) !== path),
    packageSettings,
  };
}

let found: Promise<Toolchains> | undefined;

/** Where Node and Python really are. Version managers put shims on PATH, which fail without the user's home. */
export function hostToolchains(): Promise<Toolchains> {
  found ??= findToolchains();
  return found;
}
