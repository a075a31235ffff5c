import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { installed } from "../runner/harness-lab.js";
import { writeFiles } from "../runner/workload.js";

export interface Reading {
  rss: number;
  peakRss: number;
  heap: number;
  /** Of the process and its threads, without its sandboxes. */
  cpuMs: number;
}

export interface Watched {
  /** With `collect`, garbage is collected first, so that `heap` is what the process keeps. */
  read(collect: boolean): Promise<Reading>;
  /** Its output. Rejects if it fails. */
  ended: Promise<{ stdout: string; peakRss: number }>;
  stop(): Promise<void>;
}

const PROBE = `
process.on("message", (collect) => {
  if (collect) gc();
  const [{ rss, heapUsed }, { user, system }] = [process.memoryUsage(), process.cpuUsage()];
  process.send({ rss, peakRss: process.resourceUsage().maxRSS * 1024, heap: heapUsed, cpuMs: (user + system) / 1000 });
});
process.channel?.unref();
process.on("exit", () => console.error("peak-kib", process.resourceUsage().maxRSS));`;

/** Starts the installed command, with a probe that answers questions about its memory. */
export function watch(words: readonly string[], folder: string): Watched {
  writeFiles(folder, { "probe.cjs": PROBE });
  const { program, args } = installed(words, ["--expose-gc", "--require", join(folder, "probe.cjs")]);
  const env = { PATH: process.env.PATH, HOME: folder, DOCKER_HOST: process.env.DOCKER_HOST };
  const child = spawn(program, args, { cwd: folder, env, stdio: ["ignore", "pipe", "pipe", "ipc"] });
  let stdout = "";
  let stderr = "";
  child.stdout?.on("data", (chunk) => {
    stdout += chunk;
  });
  child.stderr?.on("data", (chunk) => {
    stderr = (stderr + chunk).slice(-2000);
  });
  const ended = once(child, "close").then(([code]) => {
    if (code !== 0) throw new Error(`${words[0]} ended with ${code}:\n${stderr}`);
    return { stdout, peakRss: Number(/^peak-kib (\d+)$/m.exec(stderr)?.[1]) * 1024 };
  });
  const settled = ended.catch(() => {});
  return {
    ended,
    async read(collect) {
      child.send(collect);
      return (await once(child, "message"))[0];
    },
    async stop() {
      child.kill("SIGINT");
      await settled;
    },
  };
}
