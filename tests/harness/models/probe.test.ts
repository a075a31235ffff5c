import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { resolveModel } from "../../../harness/models/resolve.js";
import { cli } from "../../support/cli.js";
import { tempFolder } from "../../support/files.js";
import { startProtocolEndpoint, type TurnScript } from "../../support/protocols.js";
import { CLAUDE, GPT, hosted } from "./hosted.js";
import { apiError, served, signal } from "./served.js";

const done = () => ({ text: "Done." });
const badInput = (words: RegExp) => ({ name: "InputError", message: expect.stringMatching(words) });

describe("a run is refused before any trial", () => {
  it.each([
    ["openai/gpt-5-mini", {}, /does not exist.*retired.*openai\/gpt-6-luna/],
    [GPT, { protocol: "chat" }, /not supported.*set "protocol" to "responses" in profiles.openai/],
    [CLAUDE, { temperature: 0.2 }, /temperature.*Remove "temperature"/],
    [CLAUDE, { maxOutputTokens: 500_000 }, /max_tokens.*Set "maxOutputTokens"/],
    [GPT, { extraBody: { top_k: 3 } }, /top_k.*extraBody/],
  ])("on %s with %j", async (model, profile, words) => {
    const lab = await hosted(done, profile);
    await expect(lab.run(model)).rejects.toMatchObject(badInput(words));
    expect(lab.provider.turns).toEqual([]);
  });

  it.each([
    [apiError(500, "litellm.NotFoundError: model 'm' not found"), /has a model named "m"/],
    [{ status: 200, body: { error: "model 'm' not found" } }, /has a model named "m"/],
    [apiError(410, "This model has reached the end of its life."), /retired/],
    [apiError(404, "The API deployment for this resource does not exist."), /retired/],
    [apiError(500, "UnsupportedParamsError: m does not support parameters: ['temperature']"), /Remove "temperature"/],
    [apiError(400, "UnsupportedParamsError: m does not support parameters: ['tools']"), /needs tool calls/],
    [
      {
        status: 200,
        headers: { "content-type": "text/event-stream" },
        body: 'event: error\ndata: {"type":"error","error":{"code":401,"message":"No."}}\n\n',
      },
      /No key was sent/,
    ],
  ])("in each protocol, where the answer is %j", async (answer, words) => {
    const endpoint = await startProtocolEndpoint(done, { probe: () => answer });
    onTestFinished(() => endpoint.close());
    for (const protocol of ["chat", "responses", "messages"] as const) {
      const source = resolveModel("own/m", { profiles: { own: { baseUrl: endpoint.url, protocol } }, retries: 0 });
      await expect(source.probe(signal, { tools: true })).rejects.toMatchObject(badInput(words));
    }
  });

  it("for a role's own model and thinking", async () => {
    const lab = await hosted(done, { thinking: { high: { reasoning_effort: "utmost" } } });
    const harness = lab.harness({
      workflow: { checks: { reviewer: true }, roles: { reviewer: { model: GPT, thinking: "high" } } },
    });
    await expect(lab.run(CLAUDE, { harness })).rejects.toMatchObject(
      badInput(/gpt-6-luna.*does not take thinking "high"/),
    );
  });

  it.each([
    { status: 404, body: "Not Found" },
    { status: 501, body: "Not Implemented" },
    { status: 200, body: { error: "Unexpected endpoint or method. (POST /v1/responses)" } },
    { status: 200, body: "<html>Hello</html>", headers: { "content-type": "text/html" } },
  ])("where the endpoint lacks the protocol, and says %j", async (answer) => {
    const endpoint = await startProtocolEndpoint(done, { probe: () => answer });
    onTestFinished(() => endpoint.close());
    const lab = await hosted(done, { baseUrl: endpoint.url });
    await expect(lab.run(GPT)).rejects.toMatchObject(badInput(/Responses API.*"protocol" to "chat" or "messages"/));
    await expect(lab.run(CLAUDE)).rejects.toMatchObject(badInput(/Messages API.*"protocol" to "chat" or "responses"/));
  });
});

describe("tools", () => {
  async function labWith(probe: TurnScript) {
    const endpoint = await startProtocolEndpoint(done, { probe });
    onTestFinished(() => endpoint.close());
    return hosted(done, { baseUrl: endpoint.url });
  }
  const dropping: TurnScript = ({ texts }) => ({
    text: "I have no tools.",
    usage: { input: texts.join().length, cacheRead: 0, cacheWrite: 0, output: 5 },
  });

  it.each(["vllm/m", GPT, CLAUDE])(
    "that the server of %s drops are found, unless the harness needs none",
    async (model) => {
      const lab = await labWith(dropping);
      await expect(lab.run(model)).rejects.toMatchObject(badInput(/drops the tools.*text-protocol/));
      expect((await lab.run(model, { harness: "text-protocol" })).rows).toMatchObject([{ stopReason: "done" }]);
    },
  );

  it.each([
    apiError(400, "registry.test/library/m does not support tools"),
    apiError(500, "tools param requires --jinja flag"),
    apiError(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
    { text: '<tool_call>{"name": "report_ready", "arguments": {"status": "OK"}}</tool_call>' },
  ])("that are refused or not parsed are found: %j", async (probe) => {
    const { source } = await served(done, { server: { probe } });
    await expect(source.probe(signal, { tools: true })).rejects.toMatchObject(badInput(/text-protocol/));
  });

  it("that a weak model sees and does not call are no reason to refuse", async () => {
    expect((await (await labWith(done)).run("vllm/m")).rows).toMatchObject([{ stopReason: "done" }]);
  });
});

it("a private certificate authority is named with its fix, which works", async () => {
  const folder = tempFolder();
  const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
  const files = ["-keyout", "key.pem", "-out", "ca.pem"];
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"];
  execFileSync("openssl", ["req", "-x509", ...key, ...subject, ...files], { cwd: folder, stdio: "ignore" });
  const tls = { key: readFileSync(join(folder, "key.pem")), cert: readFileSync(join(folder, "ca.pem")) };
  const server = createServer(tls, (_request, response) => {
    response.setHeader("content-type", "application/json").end('{"choices":[{"message":{"content":"OK"}}]}');
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close().closeAllConnections());
  const baseUrl = `https://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const profiles = { anthropic: { baseUrl, apiKeyEnv: null } };
  for (const source of [resolveModel("m", { baseUrl, retries: 0 }), resolveModel(CLAUDE, { profiles, retries: 0 })]) {
    await expect(source.probe(signal)).rejects.toMatchObject(badInput(/NODE_EXTRA_CA_CERTS/));
  }
  const trusting = await cli(["doctor", "--model", "m", "--base-url", baseUrl], folder, {
    NODE_EXTRA_CA_CERTS: "ca.pem",
  });
  expect(trusting.stdout).toContain("answers");
});
