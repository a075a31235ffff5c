import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Docker from "dockerode";
import { kill, processesNaming, Unavailable, until } from "./machine.js";

const PROGRAMS = "bash sh cat chmod cp df env head ls mkdir rm sleep tar";

/** This machine's own programs, and the libraries that they load. */
function packRoot(archive: string): void {
  const list = `for name in ${PROGRAMS}; do path=$(type -P $name); echo $path; ldd $path | grep -o '/[^ ]*'; done`;
  const script = `(${list}; echo /bin/bash) | sort -u | tar -chf "$0" --hard-dereference -T - 2>/dev/null`;
  execFileSync("bash", ["-c", script, archive]);
}

/** A Docker engine that shares nothing with the machine's, so that it can be killed. All of it lies in `folder`. */
export function ownEngine(folder: string) {
  const at = (name: string) => join(folder, name);
  const docker = new Docker({ socketPath: at("docker.sock") });
  const host = `unix://${at("docker.sock")}`;
  const daemons = new Map<string, ChildProcess>();
  const isRunning = (child?: ChildProcess) => child?.pid !== undefined && child.exitCode === null && !child.signalCode;

  async function launch(program: string, args: string[], isReady: () => unknown) {
    const log = openSync(at(`${program}.log`), "w");
    const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
    const child = spawn(program, args, { env, stdio: ["ignore", log, log] }).on("error", () => {});
    daemons.set(program, child);
    await until(`${program} answers`, async () => !isRunning(child) || (await isReady()));
    const said = readFileSync(at(`${program}.log`), "utf8").trim();
    if (!isRunning(child)) throw new Unavailable(`${program} cannot be started: ${said.slice(-200) || "not found"}`);
  }

  async function end(program: string, signal: NodeJS.Signals) {
    const child = daemons.get(program);
    if (child && isRunning(child) && child.kill(signal)) await once(child, "exit");
  }

  function startDockerd() {
    rmSync(at("pid"), { force: true });
    const args = [
      ...["--host", host, "--config-file", at("daemon.json"), "--pidfile", at("pid")],
      ...["--data-root", at("data"), "--exec-root", at("exec"), "--containerd", at("containerd.sock")],
      ...["--bridge", "none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"],
    ];
    return launch("dockerd", args, () => docker.ping().catch(() => false));
  }

  return {
    docker,
    host,
    image: "faults:latest",
    async start() {
      if (process.getuid?.() !== 0) throw new Unavailable("only root can start a Docker engine");
      mkdirSync(folder, { recursive: true });
      writeFileSync(at("daemon.json"), "{}");
      const unwanted = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"];
      writeFileSync(at("containerd.toml"), `version = 2\ndisabled_plugins = ${JSON.stringify(unwanted)}\n`);
      const places = ["--root", at("root"), "--state", at("state"), "--address", at("containerd.sock")];
      await launch("containerd", ["--config", at("containerd.toml"), ...places], () =>
        readFileSync(at("containerd.log"), "utf8").includes("successfully booted"),
      );
      await startDockerd();
      packRoot(at("root.tar"));
      const progress = await docker.importImage(at("root.tar"), { repo: "faults", tag: "latest" });
      await once(progress.resume(), "end");
    },
    kill: () => end("dockerd", "SIGKILL"),
    restart: startDockerd,
    /** An engine that was left dead is started once more, as only it can end its containers tidily. */
    async close() {
      if (isRunning(daemons.get("containerd")) && !isRunning(daemons.get("dockerd")))
        await startDockerd().catch(String);
      await end("dockerd", "SIGTERM");
      await end("containerd", "SIGTERM");
      for (const { pid } of processesNaming(folder)) kill(pid);
    },
  };
}
