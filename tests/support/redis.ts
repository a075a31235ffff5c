import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface RedisOptions {
  /** With false, a restart forgets everything. By default each write is on disk before it is answered. */
  persist?: boolean;
  /** Further lines of redis.conf. They override ours. */
  settings?: readonly string[];
}

export interface TestRedis {
  /** With the password. */
  url: string;
  port: number;
  password: string;
  /** Of the server that runs now. */
  pid(): number;
  /** SIGKILL. */
  kill(): Promise<void>;
  /** Kills it if it runs, and starts it on the same port and data. */
  restart(): Promise<void>;
  close(): Promise<void>;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((closed) => server.close(closed));
  return port;
}

/** Resolves when the server takes connections. */
export function redisReady(server: ChildProcess): Promise<void> {
  return new Promise((resolve, reject) => {
    let log = "";
    for (const stream of [server.stdout, server.stderr]) {
      stream?.on("data", (chunk) => {
        log = (log + chunk).slice(-4000);
        if (log.includes("Ready to accept connections")) resolve();
      });
    }
    server.on("error", reject).on("close", () => reject(new Error(`redis-server ended:\n${log}`)));
  });
}

/** A real redis-server of the caller's own, on loopback. Call `close` when the test ends. */
export async function startRedis({ persist = true, settings = [] }: RedisOptions = {}): Promise<TestRedis> {
  const folder = mkdtempSync(join(tmpdir(), "lab-redis-"));
  const password = randomBytes(12).toString("hex");
  const port = await freePort();
  const lines = ["bind 127.0.0.1", `port ${port}`, `requirepass ${password}`, 'save ""', "maxmemory-policy noeviction"];
  if (persist) lines.push("appendonly yes", "appendfsync always");
  writeFileSync(join(folder, "redis.conf"), [...lines, ...settings, ""].join("\n"));
  let server: ChildProcess | undefined;
  const killNow = (): void => void server?.kill("SIGKILL");

  async function kill(): Promise<void> {
    if (!server?.pid || server.exitCode !== null || server.signalCode !== null) return;
    const ended = once(server, "exit");
    killNow();
    await ended;
  }

  async function restart(): Promise<void> {
    await kill();
    server = spawn("redis-server", ["./redis.conf"], { cwd: folder, stdio: ["ignore", "pipe", "pipe"] });
    await redisReady(server);
  }

  async function close(): Promise<void> {
    process.off("exit", killNow);
    await kill();
    rmSync(folder, { recursive: true, force: true });
  }

  process.on("exit", killNow);
  await restart().catch(async (error: unknown) => {
    await close();
    throw error;
  });
  const url = `redis://:${password}@127.0.0.1:${port}`;
  return { url, port, password, pid: () => server?.pid ?? Number.NaN, kill, restart, close };
}
