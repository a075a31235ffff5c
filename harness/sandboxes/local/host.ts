import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { symlink } from "node:fs/promises";
import { delimiter, dirname } from "node:path";
import { assembleSandbox, type Driver } from "../assemble.js";
import type { SandboxBackend } from "../backend.js";
import { DEFAULT_WORKDIR, FIXED_PATHS, type PathMapping, type Sandbox, type SandboxSpec } from "../sandbox.js";
import { SHELL_ARGUMENTS } from "../shell/shell.js";
import { killProcessesOf, makeScratch, processesOf, removeScratch, sweepScratch } from "./scratch.js";
import { hostToolchains } from "./toolchains.js";

/** Node gives a child sockets, on which `> /dev/stderr` fails. The two `cat`s turn them into pipes. */
const THROUGH_PIPES = `exec ${SHELL_ARGUMENTS.join(" ")} 2> >(exec cat >&2) > >(exec cat)`;

/** The model sees the standard paths, never the temporary folder's, so every trial of a task sees the same text. */
function pathMapping(root: string, workdir: string): PathMapping {
  const mention = new RegExp(`(?<![\\w./~})-])${workdir.replace(/[^\w/]/g, "\\$&")}(?![\\w.-])`, "g");
  return {
    toReal: (text) =>
      text
        .split(root)
        .map((piece) => piece.replace(mention, () => root + workdir))
        .join(root),
    toShown: (text) => text.replaceAll(root, ""),
  };
}

/** No isolation: a temporary folder, and an environment with none of the user's variables. */
export async function openHost(spec: SandboxSpec): Promise<Sandbox> {
  const workdir = spec.workdir ?? DEFAULT_WORKDIR;
  const { binaries } = await hostToolchains();
  const mounted = spec.mounts?.find(({ target }) => target === workdir)?.source;
  const root = await makeScratch([mounted ? dirname(workdir) : workdir, "home", "tmp"]);
  if (mounted) await symlink(mounted, root + workdir);
  const PATH = [...binaries, process.env.PATH].join(delimiter);
  const env = { PATH, HOME: `${root}/home`, TMPDIR: `${root}/tmp`, LANG: "C.UTF-8", GIT_CEILING_DIRECTORIES: root };
  const shells: ChildProcess[] = [];
  const driver: Driver = {
    kind: "host",
    workdir,
    paths: {
      TESTS_DIR: root + FIXED_PATHS.TESTS_DIR,
      SOLUTION_DIR: root + FIXED_PATHS.SOLUTION_DIR,
      VERIFIER_DIR: root + FIXED_PATHS.VERIFIER_DIR,
    },
    pathMapping: pathMapping(root, workdir),
    scratch: root,
    async startShell() {
      const shell = spawn("bash", ["--norc", "-c", THROUGH_PIPES], { cwd: root, env, detached: true });
      shells.push(shell);
      await once(shell, "spawn");
      return shell;
    },
    hasBackground: async () => (await processesOf(root)).length > 0,
    async remove() {
      for (const shell of shells) shell.kill("SIGKILL");
      await killProcessesOf(root);
      await removeScratch(root);
    },
  };
  return assembleSandbox(driver, spec);
}

export const backend: SandboxBackend = {
  check: async () => "needs nothing",
  connect: async () => ({ sweep: sweepScratch, open: openHost }),
};
