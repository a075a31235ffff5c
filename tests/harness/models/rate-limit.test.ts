import { expect, it, vi } from "vitest";
import { profileSchema } from "../../../harness/models/profiles.js";
import { estimateTokens, localRateLimiter, type RateLimiter } from "../../../harness/models/rate-limits/rate-limit.js";
import { workingTime } from "../../../harness/models/rate-limits/working-time.js";
import { gatewayOn, requestIn } from "../gateway/rig.js";
import { sharedSandbox } from "../sandboxes/sandboxes.js";
import { apiError, served, signal, user } from "./served.js";

const sandbox = sharedSandbox("host");
const watched = () =>
  ({ book: vi.fn(localRateLimiter.book), amend: vi.fn(localRateLimiter.amend) }) satisfies RateLimiter;

it("probes, retries and an agent CLI's calls all keep to the limit", async () => {
  const arrivals: number[] = [];
  const script = () => {
    const failing = arrivals.push(performance.now()) === 1;
    return failing ? { ...apiError(500, "Oops"), headers: { "retry-after-ms": "1" } } : { text: "OK" };
  };
  const rateLimiter = watched();
  const { source, reply } = await served(script, { profile: { requestsPerMinute: 1200 }, retries: 1, rateLimiter });
  const cli = await gatewayOn(await sandbox(), script, { source });
  const began = performance.now();
  await source.probe(signal);
  await Promise.all([reply(), reply()]);
  await Promise.all([cli.ask(requestIn("chat", true)), cli.ask(requestIn("chat", true))]);
  expect(rateLimiter.book.mock.calls.map(([, ms]) => ms)).toEqual(Array(6).fill(50));
  expect(arrivals.map((time, at) => time - began >= 50 * (at + 1) - 2)).toEqual(Array(5).fill(true));
});

it("tokens are booked by the request's size, and corrected to what the server counted", async () => {
  const script = () => ({ text: "OK", usage: { prompt_tokens: 150, completion_tokens: 50 } });
  const rateLimiter = watched();
  const { source, reply } = await served(script, { profile: { tokensPerMinute: 240_000 }, rateLimiter });
  const cli = await gatewayOn(await sandbox(), script, { source });
  await reply({ messages: [user("word ".repeat(400))] });
  await cli.ask(requestIn("chat", true));
  await cli.gateway.close();
  const [booked, amended] = [rateLimiter.book, rateLimiter.amend].map(({ mock }) => mock.calls.map(([, ms]) => ms));
  expect(booked[0]).toBeGreaterThan(125);
  expect(booked.map((ms, at) => Math.round(ms + amended[at]))).toEqual([50, 50]);
  expect(estimateTokens(`{"url":"data:image/png;base64,${"aB3/".repeat(500_000)}"}`)).toBeLessThan(2000);
});

it("a wait stops the trial's clock, and ends on an abort wherever it stands in line", async () => {
  const rateLimiter = watched();
  const { complete, endpoint } = await served(() => ({ text: "OK" }), {
    profile: { requestsPerMinute: 0.1 },
    rateLimiter,
  });
  await complete();
  const [first, second] = [new AbortController(), new AbortController()];
  const calls = [first, second].map((control) => complete({}, control.signal));
  await expect.poll(() => rateLimiter.book.mock.calls.length).toBe(2);
  const stood = workingTime(second.signal);
  await new Promise((resolve) => setTimeout(resolve, 5));
  expect(workingTime(second.signal)).toBe(stood);
  second.abort(new Error("Second."));
  await expect(calls[1]).rejects.toThrow("Second.");
  first.abort(new Error("First."));
  await expect(calls[0]).rejects.toThrow("First.");
  expect([endpoint.calls, rateLimiter.book.mock.calls.length, rateLimiter.amend.mock.calls[0][1]]).toEqual([
    1, 2, -600_000,
  ]);
});

it("a limit is no setting of the model, null lifts it, and it must be above 0", async () => {
  const rateLimiter = watched();
  const profile = { requestsPerMinute: 1, models: { m: { requestsPerMinute: null } } };
  const [free, limited] = await Promise.all([
    served(() => ({ text: "OK" }), { profile, rateLimiter }),
    served(() => ({ text: "OK" }), { profile: { requestsPerMinute: 1, tokensPerMinute: 1 } }),
  ]);
  await free.reply();
  expect(rateLimiter.book).not.toHaveBeenCalled();
  expect(limited.source.settings).toEqual({ model: "m", quirks: {}, extraBody: {} });
  expect(profileSchema.safeParse({ tokensPerMinute: 0 }).success).toBe(false);
});
