import { getEventListeners } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { inspect } from "node:util";
import { Agent, getGlobalDispatcher, setGlobalDispatcher } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { backoffMs } from "../../../harness/models/calls/retry.js";
import { failureFrom, StatedError } from "../../../harness/models/transport/failure.js";
import { proxyFor } from "../../../harness/models/transport/proxy.js";
import type { Scripted } from "../../support/endpoint.js";
import { apiError, delta, served } from "./served.js";

const atOnce = { "retry-after": "0" };
const half = delta({ content: "half" });

test.each([408, 409, 429, 500, 503, 529])("%i is retried as often as asked, in one layer", async (status) => {
  const { endpoint, complete } = await served(() => ({ ...apiError(status, "busy"), headers: atOnce }), { retries: 2 });
  await expect(complete()).rejects.toMatchObject({
    fault: "endpoint",
    message: expect.stringContaining("3 times: HTTP"),
  });
  expect(endpoint.calls).toBe(3);
});

test("a retry after a cut stream starts afresh", async () => {
  const { reply } = await served(
    (_request, call) => (call === 0 ? { stream: [half], end: "cut" } : { text: "whole" }),
    { retries: 1 },
  );
  expect((await reply()).message.content).toEqual([{ type: "text", text: "whole" }]);
});

test.each<[string, Scripted]>([
  ["cut", { stream: [half], end: "cut" }],
  ["closed early", { stream: [half] }],
  ["empty", { stream: ["data: [DONE]\n\n"] }],
  ["not JSON", { stream: ["data: {oops\n\n", delta({}, "stop")] }],
  ["of the wrong shape", { stream: [{ choices: "prompt is too long" }, delta({}, "stop")] }],
  ["a web page", { status: 200, body: "<html>Sign in</html>", headers: { "content-type": "text/html" } }],
  ["an error under a 200", { status: 200, body: { error: { message: "overloaded" } } }],
  ["an error half way", { stream: [half, { error: { message: "overloaded", code: 502 } }] }],
  ["finished by an error", { stream: [half, delta({}, "error")] }],
  ["one endless line", { stream: Array(129).fill(Buffer.alloc(2 ** 20, "x")), end: "hang" }],
])("a stream that is %s is a passing fault, never a reply", async (_case, scripted) => {
  const { complete } = await served(() => scripted);
  await expect(complete()).rejects.toMatchObject({
    fault: "endpoint",
    message: expect.stringContaining("failed once"),
  });
});

test.each<Scripted>([
  { stream: [], end: "hang" },
  { stream: [half], end: "hang" },
])("silence ends an attempt: %j", async (scripted) => {
  const { complete } = await served(() => scripted, { profile: { timeout: 0.1 } });
  await expect(complete()).rejects.toThrow("silent for 0.1 s");
});

test("the limits on Node's own fetch do not apply to a slow model", async () => {
  const original = getGlobalDispatcher();
  onTestFinished(() => setGlobalDispatcher(original));
  setGlobalDispatcher(new Agent({ headersTimeout: 1, bodyTimeout: 1 }));
  const { reply } = await served(() => ({ text: "late", delayMs: 1200 }));
  expect((await reply()).message.content).toEqual([{ type: "text", text: "late" }]);
});

test("back-off doubles from half a second with jitter, and never undercuts Retry-After", () => {
  expect([1, 2, 3, 20].map((failures) => backoffMs(failures, null, () => 0.5))).toEqual([500, 1000, 2000, 30_000]);
  expect([0, 1].map((draw) => backoffMs(1, null, () => draw))).toEqual([375, 625]);
  expect([0, 1].map((draw) => backoffMs(1, 8000, () => draw))).toEqual([8000, 10_000]);
});

test.each([
  [{ "retry-after": "2" }, 2000],
  [{ "retry-after": "2", "retry-after-ms": "1500" }, 1500],
  [{ "retry-after": "Wed, 21 Oct 2015 07:28:00 GMT" }, 0],
  [{ "retry-after": "soon" }, null],
  [{}, null],
])("%j asks for a wait of %s ms", (headers, wait) => {
  expect(failureFrom(new StatedError(429, "", new Headers(headers)), String).retryAfterMs).toBe(wait);
});

test.each<[string, Scripted]>([
  ["account", apiError(401, "Incorrect API key")],
  ["account", apiError(403, "Forbidden")],
  ["account", apiError(402, "Insufficient credits")],
  ["account", apiError(429, "You exceeded your current quota", "insufficient_quota")],
  ["account", apiError(400, "Your credit balance is too low")],
  ["account", { status: 400, body: [{ error: { message: "API key not valid." } }] }],
  ["endpoint", apiError(400, "Unknown parameter")],
  ["endpoint", { status: 307, headers: { location: "/v1/chat/completions" } }],
  ["endpoint", { status: 429, headers: { "retry-after": "86400" } }],
])("an %s fault that waiting will not mend is not retried: %j", async (fault, scripted) => {
  const { endpoint, complete } = await served(() => scripted, { retries: 3 });
  await expect(complete()).rejects.toMatchObject({ name: "InfrastructureError", fault });
  expect(endpoint.calls).toBe(1);
});

test.each<Scripted>([
  apiError(400, "Too long", "context_length_exceeded"),
  apiError(400, "prompt is too long: 210000 tokens > 200000 maximum"),
  { status: 400, body: { object: "error", message: "This model's maximum context length is 4096 tokens." } },
  apiError(500, "the request exceeds the available context size"),
  {
    status: 400,
    body: [{ error: { message: "The input token count (9) exceeds the maximum number of tokens allowed (8)." } }],
  },
  { stream: [{ error: { code: 400, message: "maximum context length is 8 tokens" } }] },
])("an overflow is an outcome, and is not retried: %j", async (scripted) => {
  const { endpoint, complete } = await served(() => scripted, { retries: 3 });
  expect(await complete()).toMatchObject({ kind: "overflow" });
  expect(endpoint.calls).toBe(1);
});

test.each([
  apiError(429, "prompt is too long for this minute"),
  apiError(413, "Over the maximum context length", "rate_limit_exceeded"),
])("a rate limit is not taken for an overflow: %j", async (limit) => {
  const { complete } = await served((_request, call) => (call === 0 ? { ...limit, headers: atOnce } : {}), {
    retries: 1,
  });
  expect(await complete()).toMatchObject({ kind: "reply" });
});

test.each<Scripted>([
  { stream: [half], end: "hang" },
  { status: 429, headers: { "retry-after": "200" } },
])("an abort during a reply or a wait throws its reason: %j", async (scripted) => {
  const control = new AbortController();
  const reason = new Error("stop");
  const script = () => {
    setTimeout(() => control.abort(reason), 30);
    return scripted;
  };
  const { complete } = await served(script, { retries: 1 });
  await expect(complete({}, control.signal)).rejects.toBe(reason);
});

test("calls leave no listener on the trial's signal", async () => {
  const { signal } = new AbortController();
  await (await served(() => ({}))).complete({}, signal);
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

const key = "sk-made-up-for-this-test";

test.each<Scripted>([
  apiError(401, `Bad key ${key}`),
  apiError(400, `prompt is too long for ${key}`),
  { status: 500, body: `${"x".repeat(380)}${key}` },
  { stream: [`data: ${key}\n\n`] },
  { stream: [{ choices: key }] },
])("an echoed key reaches no error, nor the settings: %#", async (scripted) => {
  const profile = { apiKeyEnv: "KEY", extraBody: { token: key } };
  const { endpoint, source, complete } = await served(() => scripted, { profile, env: { KEY: `${key}\r\n` } });
  const outcome = await complete().catch((error: unknown) => error);
  expect(endpoint.requests[0]?.headers.authorization).toBe(`Bearer ${key}`);
  expect(inspect([outcome, source], { depth: null })).not.toContain("sk-made");
});

test.each([
  ["https://api.example.test", { HTTPS_PROXY: "proxy.test:3128" }, "http://proxy.test:3128"],
  ["https://api.example.test", { https_proxy: "http://proxy.test", NO_PROXY: "ample.test" }, "http://proxy.test"],
  ["https://api.example.test", { HTTPS_PROXY: "http://proxy.test", NO_PROXY: "other, .example.test" }, null],
  ["https://api.example.test", { HTTPS_PROXY: "http://proxy.test", NO_PROXY: "api.example.test:443" }, null],
  ["http://api.example.test", { HTTPS_PROXY: "http://proxy.test" }, null],
  ["http://127.0.0.1:8080", { HTTP_PROXY: "http://proxy.test" }, null],
])("%s with %j has the proxy %s", (url, env, proxy) => {
  expect(proxyFor(new URL(url), env)).toBe(proxy);
});

test("a call asks the proxy for a tunnel", async () => {
  const tunnels: unknown[] = [];
  const proxy = createServer().on("connect", (request, socket) => {
    tunnels.push(request.url);
    socket.end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
  });
  await new Promise<void>((listening) => proxy.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void proxy.close());
  const env = { HTTPS_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` };
  const { complete } = await served(() => ({}), { profile: { baseUrl: "https://model.invalid/v1" }, env });
  await expect(complete()).rejects.toThrow("502");
  expect(tunnels).toEqual(["model.invalid:443"]);
});
