import { describe, expect, it } from "vitest";
import { z } from "zod";
import { replySchema } from "../../../harness/models/calls/reply-schema.js";
import type { Delta } from "../../../harness/models/model.js";
import { profileSchema } from "../../../harness/models/profiles.js";
import { resolveModel } from "../../../harness/models/resolve.js";
import { parseInput } from "../../../lib/input/input-files.js";
import type { Script } from "../../support/endpoint.js";
import { apiError, delta, served, signal, user } from "./served.js";

const shape = (of: z.ZodType, name = "plan") => ({ name, schema: z.toJSONSchema(of) });
const schema = shape(z.object({ done: z.boolean() }));
const OK = { text: "OK" };
const PLAIN = ["model", "stream", "stream_options", "messages", "headers"];
const extras = (request: object = {}) =>
  Object.fromEntries(Object.entries(request).filter(([key]) => !PLAIN.includes(key)));

async function warned(script: Script, setup: Parameters<typeof served>[1] = {}) {
  const warnings: string[] = [];
  const rig = await served(script, { ...setup, onWarning: (warning) => warnings.push(warning) });
  return { ...rig, warnings, sent: () => rig.endpoint.requests.map((request) => Object.keys(extras(request)).join()) };
}

describe("a schema", () => {
  const plan = shape(
    z.object({
      pattern: z.string().regex(/a/).max(1999),
      long: z.string().max(2000).nullable(),
      steps: z.array(z.int()).max(8),
      kind: z.literal("x"),
    }),
    "a plan!",
  );
  const sentAs = (pattern: object, steps: object) => ({
    type: "json_schema",
    json_schema: {
      name: "a_plan_",
      strict: true,
      schema: {
        type: "object",
        required: ["pattern", "long", "steps", "kind"],
        additionalProperties: false,
        properties: {
          pattern: { type: "string", ...pattern },
          long: { anyOf: [{ type: "string" }, { type: "null" }] },
          steps: { type: "array", items: { type: "integer" }, ...steps },
          kind: { type: "string", enum: ["x"] },
        },
      },
    },
  });

  it.each([
    ["llama.cpp/m", sentAs({ maxLength: 1999 }, { maxItems: 8 })],
    ["openai/m", sentAs({}, {})],
  ])("goes to %s with only what it can compile", async (name, response_format) => {
    const { endpoint, reply } = await served(() => OK, { name });
    await reply({ schema: plan, model: "other/role" });
    expect([endpoint.requests[0]?.model, extras(endpoint.requests[0])]).toEqual(["m", { response_format }]);
  });

  it.each([z.string().optional(), z.any(), z.record(z.string(), z.int())])("is strict only if it can be (%#)", (a) => {
    expect(replySchema(shape(z.object({ a }))).strict).toBe(false);
  });

  it.each([
    apiError(400, "This response_format type is unavailable now"),
    apiError(422, "Extra inputs are not permitted"),
    apiError(403, "Your plan has no structured outputs"),
    apiError(500, "json_schema is not implemented"),
  ])("is dropped for good, with no retry spent, after $body.error.message", async (refusal) => {
    const { reply, sent, warnings } = await warned((request) => (request.response_format ? refusal : OK));
    await reply({ schema });
    await reply({ schema: plan });
    expect([sent(), warnings]).toEqual([["response_format", "", ""], [expect.stringContaining("refusesSchema")]]);
  });

  it("that llama.cpp cannot compile is dropped, and others are still sent", async () => {
    const stream = [delta({}), { error: { code: 500, message: "Failed to parse input at pos 22: Hello" } }];
    const { reply, sent } = await warned((_, call) => (call === 0 ? { stream } : OK));
    for (const asked of [plan, plan, schema]) await reply({ schema: asked });
    expect(sent()).toEqual(["response_format", "", "", "response_format"]);
  });

  it.each([400, 500])("is not blamed for a %i that it did not cause", async (status) => {
    const { reply, sent, warnings } = await warned((_, call) => (call < 2 ? apiError(status, "No.") : OK));
    await expect(reply({ schema })).rejects.toThrow("No.");
    await reply({ schema });
    expect([sent(), warnings]).toEqual([["response_format", "", "response_format"], []]);
  });

  it("is not sent with the quirk", async () => {
    const { reply, sent } = await warned(() => OK, { profile: { quirks: { refusesSchema: true } } });
    await reply({ schema });
    expect(sent()).toEqual([""]);
  });
});

describe("thinking", () => {
  const kwargs = (enable_thinking: boolean, more = {}) => ({ chat_template_kwargs: { enable_thinking, ...more } });
  const [none, low] = [{ reasoning_effort: "none" }, { reasoning_effort: "low" }];

  it.each([
    ["openai", none, low],
    ["ollama", none, low],
    ["openrouter", { reasoning: { effort: "none" } }, { reasoning: { effort: "low" } }],
    ["anthropic", { thinking: { type: "disabled" } }, { thinking: { type: "enabled", budget_tokens: 1024 } }],
    ["llamacpp", kwargs(false), kwargs(true, low)],
    ["vllm", kwargs(false), { ...kwargs(true), ...low }],
    ["unknown", { ...kwargs(false), ...none }, { ...kwargs(true), ...low }],
  ])("is asked of %s in its own words, and only when set", async (profile, off, on) => {
    const { endpoint, reply } = await served(() => OK, { name: `${profile}/m` });
    for (const thinking of ["off", "low", undefined] as const) await reply({ thinking });
    expect(endpoint.requests.map(extras)).toEqual([off, on, {}]);
  });

  it("follows a profile's own words, level by level, over extraBody", async () => {
    const profile = profileSchema.parse({
      extraBody: { chat_template_kwargs: { kept: 1, enable_thinking: true } },
      thinking: { high: { budget: 9 } },
      models: { m: { thinking: { low: {} } } },
    });
    const { endpoint, reply } = await served(() => OK, { name: "vllm/m", profile });
    for (const thinking of ["off", "low", "high"] as const) await reply({ thinking });
    const usual = kwargs(true, { kept: 1 });
    expect(endpoint.requests.map(extras)).toEqual([kwargs(false, { kept: 1 }), usual, { ...usual, budget: 9 }]);
  });

  it("is asked in the next form when one is rejected, and that form is kept", async () => {
    const rejection = apiError(400, "Unknown parameter: chat_template_kwargs");
    const { reply, sent, warnings } = await warned((request) => (request.chat_template_kwargs ? rejection : OK));
    await reply({ thinking: "low", schema });
    await reply({ thinking: "low" });
    expect(sent()).toEqual([
      "reasoning_effort,chat_template_kwargs,response_format",
      "reasoning_effort,response_format",
      "reasoning_effort",
    ]);
    expect(warnings).toEqual([]);
  });

  it("is never left out: a level that the server rejects fails the probe, with the fix", async () => {
    const rejection = apiError(400, "'reasoning_effort' cannot be 'none'");
    const { source, complete } = await served(() => rejection, { name: "openai/m", server: { probe: rejection } });
    await expect(source.probe(signal, { thinking: "off" })).rejects.toThrow('"thinking": { "off": {} }');
    await expect(complete({ thinking: "off" })).rejects.toMatchObject({ fault: "endpoint" });
  });

  it("and a lease leave the settings that guard a resume as they were", () => {
    const { settings } = resolveModel("vllm/m", { retries: 0, profiles: { vllm: { lease: "gpu" } } });
    expect(settings).toStrictEqual({ model: "m", quirks: {}, extraBody: {} });
  });
});

it.each([
  apiError(500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"),
  apiError(400, "m is not a multimodal model"),
  apiError(404, "No endpoints found that support image input"),
])("a model with no vision is named as such at once: $body.error.message", async (refusal) => {
  const { endpoint, complete } = await served(() => refusal, { retries: 3 });
  await expect(complete({ schema, thinking: "off" })).rejects.toThrow(/cannot read images.*--mmproj/);
  expect(endpoint.calls).toBe(1);
});

describe("a listener", () => {
  async function heard(script: Script): Promise<string[]> {
    const { source } = await served(script, { retries: 1 });
    const deltas: Delta[] = [];
    await source.open(0, (piece) => deltas.push(piece)).complete({ messages: [user("hi")], tools: [] }, signal);
    return deltas.map((piece) => ("text" in piece ? `${piece.kind}:${piece.text}` : piece.kind));
  }

  it("hears each piece, and that a failed attempt's are void", async () => {
    const call = (named: object) => delta({ tool_calls: [{ index: 0, function: named }] });
    const pieces = [
      delta({ reasoning: "Hm" }),
      delta({ content: "So" }),
      call({ name: "ls" }),
      call({ arguments: "{}" }),
    ];
    const stream = [...pieces, delta({}, "stop")];
    expect(await heard((_, at) => ({ stream: at === 0 ? [delta({ content: "Lost" })] : stream }))).toEqual([
      "text:Lost",
      "restart",
      "thinking:Hm",
      "text:So",
      "call:ls",
      "call: {}",
    ]);
  });

  it.each([
    [
      ["\n<th", "ink>a<", "b</", "think>\n", "\nc", " d"],
      ["thinking:a", "thinking:<b", "text:c", "text: d"],
    ],
    [["<t", "able> <think>"], ["text:<table> <think>"]],
    [["<"], ["text:<"]],
  ])("hears inline think tags as thinking: %j", async (texts, wanted) => {
    const stream = [...texts.map((content) => delta({ content })), delta({}, "stop")];
    expect(await heard(() => ({ stream }))).toEqual(wanted);
  });
});

describe("health", () => {
  const documents = {
    "/v1/models": { data: [{ owned_by: "llamacpp" }] },
    "/health": { status: "ok" },
    "/slots": [{ is_processing: true, next_token: [{ n_decoded: 9 }] }, { is_processing: false }],
  };

  it.each([
    [documents, "the server is up, 1 of 2 slots busy, 9 tokens written"],
    [{ "/v1/models": { data: [] } }, "the server is up"],
    [{}, "the server answers (HTTP 404)"],
  ])("is what the server says, and calls no model (%#)", async (documents, detail) => {
    const { source, endpoint } = await served(() => OK, { server: { documents } });
    expect([await source.health?.(signal), endpoint.calls, endpoint.probes]).toEqual([{ ok: true, detail }, 0, []]);
  });

  it("never throws", async () => {
    const { source, endpoint } = await served(() => OK);
    const keyless = await served(() => OK, { apiKeyEnv: "UNSET" });
    await endpoint.close();
    expect([
      await source.health?.(signal),
      await source.health?.(AbortSignal.abort()),
      await keyless.source.health?.(signal),
    ]).toEqual([/ECONNREFUSED/, /given up/, /UNSET/].map((why) => ({ ok: false, detail: expect.stringMatching(why) })));
  });
});

it("an unknown level of thinking in a profile is refused with the levels that exist", () => {
  expect(() => parseInput(profileSchema, { thinking: { max: {} } }, "The profile")).toThrow(/thinking\.max.*medium/);
});
