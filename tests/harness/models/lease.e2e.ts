import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { startEndpoint } from "../../support/endpoint.js";
import { leaseFolder, served, user } from "./served.js";

const CALLER = `
import { resolveModel } from "./harness/models/resolve.ts";
const [baseUrl, name, calls] = process.argv.slice(1);
const model = resolveModel("own/" + name, { retries: 0, profiles: { own: { baseUrl, lease: "gpu" } } }).open(0);
const request = { messages: [${JSON.stringify(user("hi"))}], tools: [] };
await Promise.all([0, 1].map(async () => {
  for (let call = 0; call < Number(calls); call++) await model.complete(request, new AbortController().signal);
}));`;

function caller(env: object, ...words: string[]) {
  const flags = ["--import", "tsx", "--input-type=module", "--eval", CALLER];
  const child = spawn(process.execPath, [...flags, ...words], { env: { ...process.env, ...env }, stdio: "inherit" });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

const tickets = (folder: string) => readdirSync(folder, { recursive: true }).filter((path) => path.includes("/"));

it("processes take turns, after one that was killed while it held the lease", async () => {
  const env = leaseFolder();
  const stuck = await served(() => new Promise(() => {}));
  const holder = caller(env, stuck.endpoint.url, "m", "1");
  await expect.poll(() => stuck.endpoint.calls, { timeout: 60_000 }).toBe(1);

  let [inFlight, most] = [0, 0];
  const endpoint = await startEndpoint(async () => {
    most = Math.max(most, ++inFlight);
    await sleep(2);
    inFlight--;
    return { text: "OK" };
  });
  onTestFinished(() => endpoint.close());
  const exits = ["a", "b"].map((name) => once(caller(env, endpoint.url, name, "15"), "exit"));
  await expect.poll(() => tickets(env.HARNESS_LAB_LEASES).length, { timeout: 60_000 }).toBe(6);
  expect([endpoint.calls, stuck.endpoint.calls]).toEqual([0, 1]);

  holder.kill("SIGKILL");
  expect((await Promise.all(exits)).map(([code]) => code)).toEqual([0, 0]);
  expect([most, endpoint.calls, tickets(env.HARNESS_LAB_LEASES)]).toEqual([1, 60, []]);
  expect(
    endpoint.requests
      .slice(0, 4)
      .map(({ model }) => model)
      .sort(),
  ).toEqual([..."aabb"]);
});
