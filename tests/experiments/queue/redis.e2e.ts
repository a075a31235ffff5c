import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { Redis } from "ioredis";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { openBundleCache, packTask } from "../../../experiments/queue/bundles/cache.js";
import { BundleUnavailable, bundleUploader, fetchBundle } from "../../../experiments/queue/bundles/transfer.js";
import { KEYS } from "../../../experiments/queue/protocol.js";
import { redisRateLimiter } from "../../../experiments/queue/redis-rate-limiter.js";
import { taskWith } from "../../benchmark/trials.js";
import { served, user } from "../../harness/models/served.js";
import { startEndpoint } from "../../support/endpoint.js";
import { tempFolder } from "../../support/files.js";
import { freePort, redisReady, startRedis } from "../../support/redis.js";
import { needs } from "../../support/services.js";

const CALLER = `
import { once } from "node:events";
import { Redis } from "ioredis";
import { openBundleCache } from "./experiments/queue/bundles/cache.ts";
import { redisRateLimiter } from "./experiments/queue/redis-rate-limiter.ts";
import { resolveModel } from "./harness/models/resolve.ts";
const [baseUrl, url] = process.argv.slice(1);
const profiles = { own: { baseUrl, requestsPerMinute: 600 } };
const model = resolveModel("own/m", { retries: 0, profiles, rateLimiter: redisRateLimiter(new Redis(url)) }).open(0);
process.send((await openBundleCache(async function* () {}, { allowEnv: [] })).folder);
await once(process, "message");
const request = { messages: [${JSON.stringify(user("hi"))}], tools: [] };
await Promise.all(Array.from({ length: 10 }, () => model.complete(request, new AbortController().signal)));
process.send("done");`;

function clientOf(port: number, password?: string): Redis {
  const client = new Redis({ host: "127.0.0.1", port, password, maxRetriesPerRequest: 0, retryStrategy: () => 20 });
  onTestFinished(() => client.disconnect());
  return client.on("error", () => {});
}

describe("with Redis", () => {
  needs("redis");

  async function sendLargeTask(settings: string[]) {
    const server = await startRedis({ persist: false, settings });
    onTestFinished(() => server.close());
    const redis = clientOf(Number(new URL(server.url).port), server.password);
    const task = taskWith({ "environment/data": randomBytes(5e6) });
    return { redis, task, sent: bundleUploader(redis)("the task big", () => packTask(task)) };
  }

  it("a large task travels in pieces, and one that Redis has lost is asked for again", async () => {
    const { redis, task, sent } = await sendLargeTask([]);
    const hash = await sent;
    expect(await redis.keys("*")).toEqual([KEYS.bundle(hash)]);
    expect(await redis.llen(KEYS.bundle(hash))).toBeGreaterThan(3);
    const cache = await openBundleCache((wanted) => fetchBundle(redis, wanted), { allowEnv: [] });
    onTestFinished(() => cache.close());
    expect(await cache.task(hash)).toMatchObject({ hash: task.hash });
    await expect(cache.task("lost")).rejects.toBeInstanceOf(BundleUnavailable);
  });

  it("a task that does not fit in Redis is named, and leaves nothing there", async () => {
    const { redis, sent } = await sendLargeTask(["maxmemory 4mb"]);
    await expect(sent).rejects.toThrow("Redis has no room for the task big");
    expect(await redis.keys("*")).toEqual([]);
  });

  it("two processes share one limit, and the bundle caches of killed ones are swept", async () => {
    const redis = await startRedis();
    onTestFinished(() => redis.close());
    const arrivals: number[] = [];
    const endpoint = await startEndpoint(() => ({ text: String(arrivals.push(performance.now())) }));
    onTestFinished(() => endpoint.close());
    const children = [0, 1].map(() => {
      const words = ["--import", "tsx", "--input-type=module", "--eval", CALLER, endpoint.url, redis.url];
      const child = spawn(process.execPath, words, { stdio: ["ignore", "inherit", "inherit", "ipc"] });
      onTestFinished(() => void child.kill("SIGKILL"));
      return child;
    });
    const next = (event: string) => Promise.all(children.map(async (child) => (await once(child, event))[0]));
    const caches: string[] = await next("message");
    const began = performance.now();
    for (const child of children) child.send("go");
    await next("message");
    // Each on its own would be through in half the time.
    expect(arrivals.map((time, at) => time - began >= 100 * at - 5)).toEqual(Array(20).fill(true));
    const client = clientOf(redis.port, redis.password);
    const keys = await client.keys("*");
    expect([keys.length, (await client.pttl(keys[0])) > 0]).toEqual([1, true]);

    expect(caches.map(existsSync)).toEqual([true, true]);
    for (const child of children) child.kill("SIGKILL");
    await next("exit");
    await (await openBundleCache(async function* () {}, { allowEnv: [] })).close();
    await expect.poll(() => caches.map(existsSync)).toEqual([false, false]);
  });

  it("while Redis is away no limited call starts, and each can be given up or goes on after a restart", async () => {
    const redis = await startRedis({ persist: false });
    onTestFinished(() => redis.close());
    const client = clientOf(redis.port, redis.password);
    const setup = { profile: { requestsPerMinute: 6000 }, rateLimiter: redisRateLimiter(client) };
    const { complete, reply, endpoint } = await served(() => ({ text: "OK" }), setup);
    await reply();
    await redis.kill();
    await expect(complete({}, AbortSignal.timeout(300))).rejects.toThrow("timeout");
    const waiting = reply();
    expect(endpoint.calls).toBe(1);
    await redis.restart();
    await waiting;
    expect(endpoint.calls).toBe(2);
    await client.acl("SETUSER", "default", "-eval");
    await expect(reply()).rejects.toThrow("Redis cannot keep the model's rate limit");
  });

  it("the example's Redis demands its password, shows it to nobody and keeps its data", async () => {
    const { command, ports } = parse(readFileSync("examples/workers/compose.yaml", "utf8")).services.redis;
    expect(ports).toEqual([expect.stringMatching(/^127\.0\.0\.1:/)]);
    const [port, cwd, password] = [await freePort(), tempFolder(), `a "b' $c \\ #d`];
    // In place of the container's own network, and of Compose's reading of $$.
    const script = command[2].replaceAll("$$", "$").replace("redis-server", `$& --bind 127.0.0.1 --port ${port}`);
    async function start() {
      const env = { PATH: process.env.PATH, REDISCLI_AUTH: password };
      const server = spawn(command[0], [command[1], script], { cwd, env });
      onTestFinished(() => void server.kill("SIGKILL"));
      await redisReady(server);
      return server;
    }
    const server = await start();
    expect(server.spawnargs.join(" ")).not.toContain(password);
    await expect(clientOf(port).get("kept")).rejects.toThrow("NOAUTH");
    const client = clientOf(port, password);
    expect(await client.config("GET", "maxmemory-policy")).toContain("noeviction");
    await client.set("kept", "yes");
    server.kill("SIGKILL");
    await once(server, "exit");
    await start();
    expect(await clientOf(port, password).get("kept")).toBe("yes");
  });
});
