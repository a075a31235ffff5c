import { describe, expect, it } from "vitest";
import { sharedSandbox } from "../sandboxes/sandboxes.js";
import { gatewayOn, requestIn } from "./rig.js";

const sandbox = sharedSandbox("host");
const hello = () => ({ text: "Hi" });

/** What the endpoint gets for a CLI's request with some more fields. */
async function forwarded(protocol, more: object, options: object) {
  const { endpoint, ask } = await gatewayOn(await sandbox(), hello, options);
  const { path, body } = requestIn(protocol, false);
  await ask({ path, body: { ...body, ...more } });
  return endpoint.turns[0].body;
}

describe("a profile's settings", () => {
  const profile = { temperature: 0.3, maxOutputTokens: 2000, extraBody: { reasoning_effort: "low", top_p: 0.5 } };
  const sampling = { temperature: 0.3, top_p: 0.5 };

  it.each([
    ["chat", { max_tokens: 9000, temperature: 1 }, { ...sampling, max_tokens: 2000, reasoning_effort: "low" }],
    [
      "responses",
      { reasoning: { effort: "high", summary: "auto" } },
      { ...sampling, max_output_tokens: 2000, reasoning: { effort: "low", summary: "auto" } },
    ],
    [
      "messages",
      { max_tokens: 1500 },
      { ...sampling, max_tokens: 1500, thinking: { type: "adaptive" }, output_config: { effort: "low" } },
    ],
    [
      "gemini",
      { generationConfig: { temperature: 1, topK: 64 } },
      {
        generationConfig: {
          temperature: 0.3,
          topP: 0.5,
          topK: 64,
          maxOutputTokens: 2000,
          thinkingConfig: { thinkingLevel: "low" },
        },
      },
    ],
  ])("reach the endpoint in %s", async (protocol, own, expected) => {
    expect(await forwarded(protocol, own, { profile })).toMatchObject(expected);
  });

  it.each([
    ["responses", { input: [{ type: "configuration_update", reasoning: { effort: "max" } }] }],
    ["messages", { messages: [{ role: "system", content: [], output_config: { effort: "max" } }] }],
  ])("outrank an effort that the CLI sets within the conversation in %s", async (protocol, own) => {
    expect(JSON.stringify(await forwarded(protocol, own, {}))).toContain('"max"');
    expect(JSON.stringify(await forwarded(protocol, own, { profile }))).not.toContain('"max"');
  });

  it("are not added to a request to count tokens", async () => {
    const { endpoint, ask } = await gatewayOn(await sandbox(), hello, { profile });
    await ask({ path: "/v1/messages/count_tokens", body: { messages: [] } });
    expect(endpoint.counts[0].body).toEqual({ model: "arm-model", messages: [] });
  });
});

it.each([
  ["chat", { web_search_options: {} }],
  ["responses", { tools: [{ type: "function", name: "shell" }, { type: "web_search" }] }],
  ["responses", { input: [{ type: "additional_tools", tools: [{ type: "web_search" }] }] }],
  ["messages", { tools: [{ name: "shell" }, { type: "web_search_20250305", name: "web_search" }] }],
  ["gemini", { tools: [{ functionDeclarations: [{ name: "shell" }] }, { googleSearch: {} }] }],
])("the provider's web search in %s needs a task with a network: %j", async (protocol, own) => {
  expect(JSON.stringify(await forwarded(protocol, own, { network: true }))).toMatch(/search/i);
  const offline = JSON.stringify(await forwarded(protocol, own, { network: false }));
  expect([/search/i.test(offline), offline.includes("shell")]).toEqual([false, true]);
});
