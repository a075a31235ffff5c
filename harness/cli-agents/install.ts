import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createBrotliDecompress } from "node:zlib";
import { InfrastructureError, messageOf } from "../../lib/errors.js";
import { cacheFolder } from "../../lib/files/cache-folder.js";
import { listFiles } from "../../lib/files/tree.js";
import { hashJson } from "../../lib/hash.js";
import type { ImageOptions } from "../sandboxes/docker/images.js";
import type { Architecture, Origin } from "./adapter.js";

/** A package that is installed on the host for use in Linux containers. None of its code has run. */
export interface Installed {
  folder: string;
  /** A hash of the names and contents of its files. */
  digest: string;
}

export interface Platform {
  architecture: Architecture;
  /** The image's Python version, such as 3.11. Only a PyPI package needs it. */
  python?: string;
}

/** An agent's package, or a Python library of which we use a part that needs none of its dependencies. */
type Package = Origin | { registry: "pypi"; spec: string; withoutDependencies: true };

const COMMAND_NOT_FOUND = 127;

/** Neither installer runs a package's code: npm's scripts are off, and pip takes wheels only. */
function installer(origin: Package, { architecture, python }: Platform, folder: string): [string, string[]] {
  if (origin.registry === "npm") {
    const platform = ["--os=linux", `--cpu=${architecture}`, "--libc=glibc"];
    // Without --force, npm refuses a package that is for another system than the host's.
    const quiet = ["--force", "--ignore-scripts", "--no-bin-links", "--no-save", "--no-audit", "--no-fund"];
    return ["npm", ["install", "--prefix", folder, ...platform, ...quiet, "--loglevel=error", origin.spec]];
  }
  const machine = architecture === "x64" ? "x86_64" : "aarch64";
  const tags = ["_2_28", "_2_27", "_2_24", "_2_17", "2014"].map((tag) => `--platform=manylinux${tag}_${machine}`);
  const wheels = ["--only-binary=:all:", "--implementation=cp", `--python-version=${python}`, "--no-compile"];
  if ("withoutDependencies" in origin) wheels.push("--no-deps");
  return ["python3", ["-I", "-m", "pip", "install", "--quiet", "--target", folder, ...wheels, ...tags, origin.spec]];
}

/** The entry's path in the installed folder. */
export function entryOf(origin: Origin & { registry: "npm" }): string {
  return `node_modules/${origin.folder}/${origin.entry.replace(/\.br$/, "")}`;
}

/** A compressed binary is unpacked by its package's install script, which we do not run. */
async function unpack(origin: Package, folder: string): Promise<void> {
  if (origin.registry !== "npm" || !origin.entry.endsWith(".br")) return;
  const entry = join(folder, entryOf(origin));
  await pipeline(createReadStream(`${entry}.br`), createBrotliDecompress(), createWriteStream(entry, { mode: 0o755 }));
  await rm(`${entry}.br`);
}

async function digestOf(folder: string): Promise<string> {
  const hash = createHash("sha256");
  for (const path of listFiles(folder)) {
    hash.update(`\0/${path}\0`);
    for await (const chunk of createReadStream(join(folder, path), { highWaterMark: 2 ** 20 })) hash.update(chunk);
  }
  return hash.digest("hex");
}

/** Installs into a temporary folder and renames it, so concurrent processes never see a partial install. */
async function installInto(place: string, origin: Package, platform: Platform, signal: AbortSignal): Promise<void> {
  await mkdir(cacheFolder("agents"), { recursive: true });
  const draft = await mkdtemp(join(cacheFolder("agents"), ".draft-"));
  const files = join(draft, "files");
  try {
    await mkdir(files);
    const [program, args] = installer(origin, platform, files);
    const { $ } = await import("zx/core");
    // Bash reads ~/.bashrc if its stdin is a socket, as Node's pipes are.
    const run = $({ cwd: draft, signal, stdio: ["ignore", "pipe", "pipe"], quiet: true, nothrow: true });
    // With exec, an abort reaches the installer itself, and not just the shell that started it.
    const result = await run`exec ${program} ${args}`;
    if (result.exitCode === COMMAND_NOT_FOUND) throw new Error(`${program} is not on PATH.`);
    if (!result.ok) throw new Error((result.stderr || result.message).trim().split("\n").slice(0, 6).join("\n"));
    await unpack(origin, files);
    await writeFile(join(draft, "digest"), await digestOf(files));
    await rename(draft, place).catch((error: unknown) => {
      // Another process may have installed the same package first.
      if (!existsSync(join(place, "digest"))) throw error;
    });
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** Downloads the package unless the cache has it. */
export async function install(origin: Package, platform: Platform, options: ImageOptions): Promise<Installed> {
  const place = join(
    cacheFolder("agents"),
    `${origin.spec.replace(/[^\w.]+/g, "-").replace(/^-/, "")}-${hashJson(platform)}`,
  );
  try {
    if (!existsSync(join(place, "digest"))) {
      options.onProgress(`Downloading ${origin.spec}`);
      await installInto(place, origin, platform, options.signal);
    }
    return { folder: join(place, "files"), digest: await readFile(join(place, "digest"), "utf8") };
  } catch (error) {
    options.signal.throwIfAborted();
    throw new InfrastructureError("sandbox", `${origin.spec} could not be installed: ${messageOf(error)}`);
  }
}
