import { execFile, spawn } from "node:child_process";
import { constants, openSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { InfrastructureError, InputError, messageOf } from "../../../lib/errors.js";
import { assembleSandbox } from "../assemble.js";
import type { SandboxBackend } from "../backend.js";
import { onNetwork } from "../egress/filter.js";
import { EMPTY_ALLOWLIST, type NetworkPolicy } from "../egress/policy.js";
import { DEFAULT_WORKDIR, FIXED_PATHS, type Sandbox, type SandboxSpec } from "../sandbox.js";
import { SHELL_ARGUMENTS, type ShellStreams } from "../shell/shell.js";
import { hostView, mountOptions } from "./bubblewrap-mounts.js";
import { isOnPath } from "./on-path.js";
import { makeScratch, removeScratch, sweepScratch } from "./scratch.js";
import { openPrivateNetwork, type PrivateNetwork } from "./slirp.js";

const CHANNELS = "/run/channels";

/** The script of process 1. Nothing can enter the namespaces later, so it starts each shell, on three named pipes. */
const SUPERVISOR = `set -m; while read -r n; do
${SHELL_ARGUMENTS.join(" ")} <${CHANNELS}/$n.0 >${CHANNELS}/$n.1 2>${CHANNELS}/$n.2 & done`;

async function openPipes(stem: string): Promise<ShellStreams> {
  await promisify(execFile)("mkfifo", [`${stem}.0`, `${stem}.1`, `${stem}.2`]);
  const open = (suffix: number, flags: number): Socket => {
    const readable = flags === constants.O_RDONLY;
    return new Socket({
      fd: openSync(`${stem}.${suffix}`, flags | constants.O_NONBLOCK),
      readable,
      writable: !readable,
    });
  };
  // Opening a pipe for writing alone fails until its reader is there.
  return { stdin: open(0, constants.O_RDWR), stdout: open(1, constants.O_RDONLY), stderr: open(2, constants.O_RDONLY) };
}

async function startSandbox(spec: SandboxSpec, network?: PrivateNetwork): Promise<Sandbox> {
  const workdir = spec.workdir ?? DEFAULT_WORKDIR;
  const view = await hostView(spec.hidden ?? [], network !== undefined);
  const scratch = await makeScratch([`root${workdir}`, "root/tmp", "root/home/agent", "root/etc", "channels"]);
  if (network) {
    await writeFile(join(scratch, "root/etc/resolv.conf"), network.resolvConf).catch(async (error: unknown) => {
      await removeScratch(scratch);
      throw new InfrastructureError("sandbox", `Cannot make a sandbox in ${scratch}: ${messageOf(error)}`);
    });
  }
  // We are root in the private network's user namespace. The sandbox gets a nested one, so it cannot change that
  // network.
  const identity = ["--unshare-user", "--uid", String(process.getuid?.()), "--gid", String(process.getgid?.())];
  const options = [
    ...["--unshare-all", ...(spec.network ? ["--share-net"] : []), "--hostname", "sandbox", "--cap-drop", "ALL"],
    ...(network ? identity : []),
    ...["--die-with-parent", "--new-session", "--as-pid-1"],
    ...["--bind", join(scratch, "root"), "/", "--proc", "/proc", "--dev", "/dev", ...view],
    ...(spec.mounts ?? []).flatMap(mountOptions),
    ...["--ro-bind", join(scratch, "channels"), CHANNELS, "--chdir", workdir],
  ];
  const env = { PATH: process.env.PATH, HOME: "/home/agent", LANG: "C.UTF-8" };
  const command = [...options, "bash", "--norc", "-c", SUPERVISOR];
  const supervisor = network
    ? spawn("nsenter", [...network.nsenterOptions, "bwrap", ...command], { env, detached: true })
    : spawn("bwrap", command, { env, detached: true });
  const opened: ShellStreams[] = [];
  const opening: Promise<unknown>[] = [];
  let stderrTail = "";
  let running = true;
  supervisor.stderr.on("data", (chunk: Buffer) => {
    stderrTail = (stderrTail + chunk).slice(-500);
  });
  supervisor.stdout.resume();
  supervisor.stdin.on("error", () => {});
  supervisor.on("error", (error) => {
    stderrTail = error.message;
  });
  const ended = new Promise<void>((resolve) => {
    supervisor.on("close", () => {
      running = false;
      for (const streams of opened) {
        streams.stderr.emit("data", Buffer.from(stderrTail));
        streams.stdout.destroy();
      }
      resolve();
    });
  });
  let count = 0;
  return assembleSandbox(
    {
      kind: "bubblewrap",
      workdir,
      paths: FIXED_PATHS,
      scratch,
      async startShell() {
        const number = ++count;
        const pipes = openPipes(join(scratch, "channels", String(number)));
        opening.push(pipes.then((streams) => opened.push(streams)).catch(() => {}));
        const streams = await pipes;
        if (!running) throw new Error(stderrTail.trim() || "bubblewrap has exited.");
        supervisor.stdin.write(`${number}\n`);
        return streams;
      },
      async stoppedFromOutside() {
        // A shell's pipes can close a moment before bubblewrap is seen to end.
        await Promise.race([ended, sleep(500)]);
        // Nothing inside can signal bubblewrap, or send SIGKILL to its own process 1.
        return supervisor.signalCode !== null || supervisor.exitCode === 137;
      },
      async remove() {
        // When process 1 exits, the kernel ends all the others before bubblewrap returns.
        supervisor.stdin.end();
        const force = setTimeout(() => supervisor.kill("SIGKILL"), 2000);
        await ended;
        clearTimeout(force);
        // Pipes that opened after this would keep our process alive for ever.
        await Promise.all(opening);
        for (const { stdin, stdout, stderr } of opened) {
          for (const stream of [stdin, stdout, stderr]) stream.destroy();
        }
        await removeScratch(scratch);
      },
    },
    spec,
  );
}

/** Linux namespaces with no daemon. CPU and memory limits and `user` do not apply. */
export async function openBubblewrap(spec: SandboxSpec): Promise<Sandbox> {
  if (spec.network === false || spec.network === "host") return startSandbox(spec);
  if (spec.network !== true) throw new InputError(`The network "${spec.network}" needs Docker.`);
  const network = await openPrivateNetwork(spec.egress);
  const sandbox = await startSandbox(spec, network).catch(async (error: unknown) => {
    await network.close();
    throw error;
  });
  return { ...onNetwork(sandbox, network), close: () => sandbox.close().finally(network.close) };
}

/** Null if bubblewrap works. It can be installed and still be denied user namespaces, so one is really started. */
export async function bubblewrapProblem(): Promise<string | null> {
  if (process.platform !== "linux") return "bubblewrap runs on Linux only.";
  if (!isOnPath("bwrap")) return "bubblewrap is not installed (on Debian and Ubuntu: apt install bubblewrap).";
  try {
    await (await openBubblewrap({ network: false })).close();
    return null;
  } catch (error) {
    return `bubblewrap does not start here, perhaps for lack of user namespaces. ${messageOf(error)}`;
  }
}

/** The programs behind a bubblewrap sandbox's own network, each with its Debian package. */
const NETWORK_PROGRAMS = {
  slirp4netns: "slirp4netns",
  unshare: "util-linux",
  nsenter: "util-linux",
  perl: "perl-base",
};

/** Null if bubblewrap can give a sandbox a network of its own. That also takes /dev/net/tun, so one is really started. */
export async function bubblewrapNetworkProblem(egress?: NetworkPolicy): Promise<string | null> {
  for (const [program, debian] of Object.entries(NETWORK_PROGRAMS)) {
    if (!isOnPath(program)) return `${program} is not installed (on Debian and Ubuntu: apt install ${debian}).`;
  }
  try {
    await (await openBubblewrap({ network: true, egress })).close();
    return null;
  } catch (error) {
    return messageOf(error);
  }
}

export const backend: SandboxBackend = {
  async check() {
    const problem = await bubblewrapProblem();
    if (problem) throw new InputError(problem);
    return "starts";
  },
  optionalChecks: {
    async slirp4netns() {
      const problem = await bubblewrapNetworkProblem();
      if (problem) throw new Error(`Under bubblewrap, tasks get no network. ${problem}`);
      return "gives each bubblewrap sandbox its own network";
    },
  },
  async filterProblem() {
    const problem = await bubblewrapNetworkProblem(EMPTY_ALLOWLIST);
    return problem && `bubblewrap cannot enforce that here: ${problem}`;
  },
  connect: async () => ({
    async networkProblem(network) {
      const reason = network === true && (await bubblewrapNetworkProblem());
      return reason ? { reason } : null;
    },
    sweep: sweepScratch,
    open: openBubblewrap,
  }),
};
