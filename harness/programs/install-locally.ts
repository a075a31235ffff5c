// Installs programs for the sandboxes that have no image. `install` runs in a sandbox of the same kind as the trials'.
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, realpath, rm, symlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { codeOf } from "../../lib/errors.js";
import { cacheFolder } from "../../lib/files/cache-folder.js";
import { writeTree } from "../../lib/files/tree.js";
import { hashJson } from "../../lib/hash.js";
import { prepareOpener } from "../sandboxes/backend.js";
import type { ImageOptions } from "../sandboxes/docker/images.js";
import { hostToolchains } from "../sandboxes/local/toolchains.js";
import { SANDBOXES, type SandboxKind } from "../sandboxes/registry.js";
import type { Mount, Sandbox } from "../sandboxes/sandbox.js";
import { INSTALL_SECONDS, type Installable, installFailure, installScript } from "./install-script.js";
import { entriesOf, isolatedFolder, type Program } from "./program.js";

type InstallOptions = ImageOptions & { hidden: readonly string[] };

const REGISTRY_VARIABLE = /^(pip_index_url|uv_default_index|npm_config_registry|https?_proxy|no_proxy)$/i;
const CERTIFICATE_VARIABLES = ["SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS"];

/** A link to the installed folder. This machine's Node and Python stand in for the image. */
async function linkOf(program: Program, kind: SandboxKind): Promise<string> {
  return join(cacheFolder("programs"), hashJson([program, kind, process.version, await hostToolchains()]));
}

/** How this machine reaches its registries. An address that holds a password stays in the controlling process. */
function registryAccess(kind: SandboxKind): { env: Record<string, string>; mounts: Mount[] } {
  const env: Record<string, string> = {};
  const mounts: Mount[] = [];
  for (const [name, value = ""] of Object.entries(process.env)) {
    if (REGISTRY_VARIABLE.test(name) && !value.includes("@")) env[name] = value;
    if (!CERTIFICATE_VARIABLES.includes(name) || !existsSync(value)) continue;
    env[name] = SANDBOXES[kind].isolates ? `/run/certificates/${name}` : value;
    mounts.push({ source: value, target: env[name], writable: false });
  }
  return { env, mounts };
}

async function runInstall(
  { program, component }: Installable,
  source: string,
  kind: SandboxKind,
  options: InstallOptions,
): Promise<void> {
  if (program.install === undefined) return;
  options.onProgress(`Installing ${component}`);
  const wanted = options.network !== "none" && (options.network ?? true);
  const opener = await prepareOpener(kind, wanted);
  const network = !opener.networkProblem && wanted;
  const target = SANDBOXES[kind].isolates ? isolatedFolder(program) : source;
  const { env, mounts } = registryAccess(kind);
  mounts.push({ source, target, writable: true });
  const sandbox = await opener.open({ network, env, mounts, hidden: options.hidden });
  try {
    const limits = { signal: options.signal, timeoutMs: INSTALL_SECONDS * 1000 };
    const { exitCode, timedOut, stdout } = await sandbox.exec(installScript(program.install, target), limits);
    if (exitCode === 0) return;
    const ending = timedOut ? `took over ${INSTALL_SECONDS} s` : `ended with exit code ${exitCode ?? "unknown"}`;
    const offline = opener.networkProblem ? ", and had no network, which --network host gives it" : "";
    throw installFailure(component, ending + offline, stdout);
  } finally {
    await sandbox.close();
  }
}

/**
 * An installed folder cannot be renamed, since a virtual environment holds its own path. So a link to it is made last,
 * and concurrent processes never see a partial install.
 */
async function install(installable: Installable, kind: SandboxKind, options: InstallOptions): Promise<string> {
  const link = await linkOf(installable.program, kind);
  if (existsSync(link)) return realpath(link);
  await mkdir(dirname(link), { recursive: true });
  const folder = await realpath(await mkdtemp(`${link}-`));
  try {
    await writeTree(folder, entriesOf(installable.program, installable.blobs));
    await runInstall(installable, folder, kind, options);
    // A link is left dangling if its folder was deleted by hand.
    if (!existsSync(link)) await rm(link, { force: true });
    await symlink(basename(folder), link);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    // Another process may have installed the same program first.
    if (codeOf(error) !== "EEXIST" || !existsSync(link)) throw error;
  }
  return realpath(link);
}

/** Installs the programs that the cache lacks, and returns the mounts that show them all in a sandbox. */
export async function installLocally(
  installables: readonly Installable[],
  kind: SandboxKind,
  options: InstallOptions,
): Promise<Mount[]> {
  const mounts: Mount[] = [];
  for (const installable of installables) {
    const source = await install(installable, kind, options);
    mounts.push({ source, target: isolatedFolder(installable.program), writable: false });
  }
  return mounts;
}

/** Where a sandbox finds a program that was installed for it. The host sandbox has no mounts, and uses the cache. */
export async function programFolder({ kind }: Pick<Sandbox, "kind">, program: Program): Promise<string> {
  return SANDBOXES[kind].isolates ? isolatedFolder(program) : realpath(await linkOf(program, kind));
}
