import { describe, expect, it, onTestFinished } from "vitest";
import { PROTOCOL_NAMES } from "../../../harness/models/protocols/registry.js";
import { resolveModel } from "../../../harness/models/resolve.js";
import { requireTransport } from "../../../harness/models/transport/transport.js";
import { InputError } from "../../../lib/errors.js";
import { startProtocolEndpoint } from "../../support/protocols.js";
import { sourceAt } from "./rig.js";

const hello = () => ({ text: "Hi" });
const { signal } = new AbortController();

describe("a model for an agent CLI", () => {
  it("cannot be builtin", () => {
    const demand = () => requireTransport(resolveModel("builtin", { retries: 0 }));
    expect(demand).toThrow(InputError);
    expect(demand).toThrow("builtin has none");
  });

  it.each(PROTOCOL_NAMES)("is probed in the CLI's protocol alone: %s", async (protocol) => {
    const endpoint = await startProtocolEndpoint(hello, { only: [protocol] });
    onTestFinished(() => endpoint.close());
    const source = sourceAt(endpoint.url);
    expect(await source.probe(signal, { protocol, tools: true })).toMatchObject({
      unreachable: null,
      reportsUsage: true,
    });
    expect(endpoint.probes).toMatchObject([{ protocol, model: "arm-model", tools: [{ name: "report_ready" }] }]);
    const refusal = source.probe(signal, { protocol: protocol === "messages" ? "chat" : "messages" });
    await expect(refusal).rejects.toThrow(InputError);
    await expect(refusal).rejects.toThrow(/The agent CLI speaks (Anthropic's Messages|OpenAI's Chat)/);
  });

  it("is reached in Gemini's protocol above a compatible endpoint", async () => {
    const endpoint = await startProtocolEndpoint(hello);
    onTestFinished(() => endpoint.close());
    await sourceAt(endpoint.url.replace(/v1$/, "v1beta/openai")).probe(signal, { protocol: "gemini" });
    expect(endpoint.probes[0]?.path).toBe("/v1beta/models/arm-model:generateContent");
  });
});
