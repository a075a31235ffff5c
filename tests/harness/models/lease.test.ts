import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished, vi } from "vitest";
import { leaseNamed } from "../../../harness/models/rate-limits/lease.js";
import { withPermit } from "../../../harness/models/rate-limits/permit.js";
import { afterWorkingTime, workingTime } from "../../../harness/models/rate-limits/working-time.js";
import { gatewayOn, requestIn } from "../gateway/rig.js";
import { sharedSandbox } from "../sandboxes/sandboxes.js";
import { leaseFolder, served, signal } from "./served.js";

const sandbox = sharedSandbox("host");

it("a lease is given in the order of asking, and one who gives up lets nobody past the holder", async () => {
  const env = leaseFolder();
  const lease = leaseNamed("gpu", env);
  const release = await lease(signal);
  const quitter = new AbortController();
  const order: number[] = [];
  const turns = [0, 1, 2, 3].map((at) =>
    withPermit(
      (_request, own) => lease(own),
      String,
      at === 0 ? quitter.signal : signal,
      async () => order.push(at),
    ),
  );
  await sleep(10);
  quitter.abort(new Error("Enough."));
  await expect(turns[0]).rejects.toThrow("Enough.");
  await withPermit(
    (_request, own) => leaseNamed("another", env)(own),
    String,
    signal,
    () => sleep(20),
  );
  expect(order).toEqual([]);
  release();
  await Promise.all(turns.slice(1));
  expect(order).toEqual([1, 2, 3]);
});

it("calls, probes and the gateway take turns, and a failure frees the lease", async () => {
  const env = leaseFolder();
  let [inFlight, most] = [0, 0];
  async function slowly() {
    most = Math.max(most, ++inFlight);
    await sleep(15);
    inFlight--;
    return { text: "OK" };
  }
  const setup = { env, profile: { lease: "gpu" } };
  const [a, b] = [await served(slowly, setup), await served(() => ({ status: 400 }), setup)];
  const cli = await gatewayOn(await sandbox(), slowly, { source: a.source });
  const release = await leaseNamed("gpu", env)(signal);
  const asked = () => cli.ask(requestIn("chat", true));
  const all = Promise.allSettled([b.reply(), a.reply(), a.reply(), a.source.probe(signal), asked(), asked()]);
  await sleep(150);
  expect([a.endpoint.calls, a.endpoint.probes.length, b.endpoint.calls]).toEqual([0, 0, 0]);
  release();
  expect((await all).map(({ status }) => status)).toEqual(["rejected", ...Array(5).fill("fulfilled")]);
  expect([most, a.endpoint.calls]).toEqual([1, 4]);

  const again = await leaseNamed("gpu", env)(signal);
  const cutOff = asked().catch(() => null);
  await sleep(30);
  await cli.gateway.close();
  await cutOff;
  again();
  expect([a.endpoint.calls, cli.gateway.fault()]).toEqual([4, null]);
});

it("a wait is in no duration, and stops the trial's clock", async () => {
  const env = leaseFolder();
  const { complete, reply } = await served(() => ({ text: "OK" }), { env, profile: { lease: "gpu" } });
  await reply();
  vi.useFakeTimers({ toFake: ["performance", "setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const release = await leaseNamed("gpu", env)(signal);
  const trial = new AbortController().signal;
  const [began, backstop] = [workingTime(trial), vi.fn()];
  afterWorkingTime(trial, 1000, backstop);
  const completion = complete({}, trial);
  await sleep(10);
  vi.advanceTimersByTime(5000);
  release();
  expect([(await completion).durationMs, workingTime(trial) - began, backstop.mock.calls]).toEqual([0, 0, []]);
  vi.advanceTimersByTime(1000);
  expect(backstop).toHaveBeenCalledOnce();
});

it("a folder that cannot hold a lease is named, with the mend", async () => {
  const HARNESS_LAB_LEASES = `${leaseFolder().HARNESS_LAB_LEASES}/${"x".repeat(80)}`;
  await expect(leaseNamed("gpu", { HARNESS_LAB_LEASES })(signal)).rejects.toThrow(/too long.*HARNESS_LAB_LEASES/);
});
