import { describe, expect, it } from "vitest";
import { classifyFinish } from "../../../harness/models/replies/finish-reason.js";
import { failureFrom, StatedError } from "../../../harness/models/transport/failure.js";
import { diagnose } from "../../../index.js";
import type { RawReply, TurnReply } from "../../support/protocols.js";
import { CLAUDE, GPT, hosted, MODELS, shell } from "./hosted.js";
import { apiError, delta, served, signal, user } from "./served.js";

const judged = (status: number | null, body: unknown, headers = {}) =>
  failureFrom(
    new StatedError(status, typeof body === "string" ? { error: { message: body } } : body, new Headers(headers)),
    String,
  );
const coded = (code: string) => ({ error: { message: "The request failed.", code } });

describe("an error", () => {
  it.each([
    "Input is too long.",
    "Input is too long for requested model.",
    "Your input exceeds the context window of this model. Please adjust your input and try again.",
    "Input tokens exceed the configured limit of 272000 tokens.",
    "The input (40000 tokens) is longer than the model's context length (32768 tokens).",
    "Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).",
    "Requested token count exceeds the model's maximum context length of 8192 tokens.",
    "Too many input tokens. Max input tokens: 8192, request input token count: 9000",
    "prompt tokens (300000) exceed model maximum (262144)",
    "This model's maximum prompt length is 131072 but the request contains 140000 tokens.",
    "Please reduce the length of the messages or completion.",
    "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096.",
    "Range of input length should be [1, 30720]",
    "Invalid request: Your request exceeded model token limit: 8192",
    "The number of tokens to keep from the initial prompt is greater than the context length",
    "invalid params, context window exceeds limit",
    "prompt token count of 70000 exceeds the limit of 64000",
    "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
    "too many tokens: total number of tokens in the prompt cannot exceed 4081",
    "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000",
    "Invalid 'input[3].output': string too long. Expected a string with maximum length 10485760.",
    "max_tokens must be at least 1, got -52.",
    "Context size has been exceeded.",
    "litellm.ContextWindowExceededError: no",
    "Unable to submit request because the input token count is 135538 but model only supports up to 131072.",
    "Prompt has 9000 tokens, but the configured context size is 8192 tokens",
    "The prompt exceeds the limit",
    "too many total text bytes: 9500000 > 9000000",
    "Total tokens of image and text exceed max message tokens.",
    "输入长度超过模型最大上下文长度",
    "litellm.BadRequestError: prompt is too long: 210000 tokens > 200000 maximum\nfallbacks=None, timeout=600",
    "Input is too long. See https://docs.example.test/rate-limits",
    coded("model_context_window_exceeded"),
    coded("request_too_large"),
  ])("is an overflow: %j", (body) => {
    expect([400, 500, null].map((status) => judged(status, body).cause)).toEqual(Array(3).fill("overflow"));
  });

  it.each([
    [400, "max_tokens is too large: 50000. This model supports at most 16384 completion tokens.", "rejected"],
    [400, "max_tokens: 200000 > 128000, which is the maximum allowed number of output tokens", "rejected"],
    [400, "Invalid 'tools[0].function.name': string too long. Expected a string with maximum length 64.", "rejected"],
    [400, "messages.0.content.1: image exceeds 5 MB maximum size", "rejected"],
    [400, { detail: [{ msg: "Extra inputs are not permitted", input: "my prompt is too long" }] }, "rejected"],
    [500, "context deadline exceeded", "transient"],
    [504, "The request took too long.", "transient"],
    [400, "Too many tokens, please wait before trying again.", "transient"],
    [413, "Request too large on tokens per minute (TPM): Limit 6000, Requested 9000", "transient"],
    [402, { error: { message: "No credit.", metadata: { reason: "in_flight_budget_exhausted" } } }, "transient"],
    [402, "This request requires more credits, or fewer max_tokens.", "quota"],
    [429, { error: { details: [{ violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }] }] } }, "quota"],
    [429, { error: { details: { error_code: "enforced_spend_limit_reached" } } }, "quota"],
    [400, coded("cyber_policy"), "refusal"],
    [400, coded("invalid_prompt"), "refusal"],
    [null, coded("bio_policy"), "refusal"],
    [400, coded("content_filter"), "refusal"],
    [400, "Output blocked by content filtering policy", "refusal"],
    [400, "Input data may contain inappropriate content.", "refusal"],
    [403, "Your input was flagged for harassment", "refusal"],
    [403, "No identity-based policy allows this action.", "key"],
    [404, "No endpoints found matching your data policy", "rejected"],
    [500, { error: "error parsing tool call: raw='the prompt is too long', err=invalid character" }, "malformed"],
    [400, { error: { code: "tool_use_failed", message: "Failed to call a function." } }, "malformed"],
    [500, "The model produced invalid content.", "malformed"],
    [413, "", "overflow"],
    [413, "The image is too large.", "rejected"],
    [
      400,
      "`max_tokens` must be less than 8192, the maximum value for `max_tokens` is less than the `context_window`",
      "rejected",
    ],
    [400, "[{'loc': ('body', 'max_tokens'), 'msg': 'Input should be less than 8192', 'input': 32000}]", "rejected"],
    [400, "Input validation error: `max_new_tokens` must be <= 4096. Given: 8000", "rejected"],
    [400, "Invalid 'prompt_cache_key': string too long. Expected a string with maximum length 64", "rejected"],
    [
      400,
      "messages.1.content.0: At least one of the image dimensions exceed max allowed size: 8000 pixels",
      "rejected",
    ],
    [431, "Request header fields too large", "rejected"],
    [503, "Request queue size exceeded", "transient"],
    [500, "CUDA out of memory while processing prompt: tensor size exceeds what is free", "transient"],
    [503, "The tools backend is currently not available.", "transient"],
    [498, "Flex tier capacity exceeded", "transient"],
    [499, "The operation was cancelled.", "transient"],
    [
      429,
      "You exceeded your current quota, please check your plan and billing details. Please retry in 17s",
      "transient",
    ],
    [400, "Budget has been exceeded! Current cost: 10.2, Max budget: 10.0", "quota"],
    [429, "Your team has either used all available credits or reached its monthly spending limit.", "quota"],
    [429, "Your prepayment credits are depleted.", "quota"],
    [429, coded("billing_not_active"), "quota"],
    [403, "Key limit exceeded (total limit).", "quota"],
    [403, "Your API key was flagged as leaked.", "key"],
    [403, "Your account has been suspended for violating our usage policies.", "key"],
    [403, "The API requires a quota project, which is not set by default.", "key"],
    [403, "<html>Access denied by the content filter</html>", "key"],
    [400, "Incorrect API key provided: xa***.", "key"],
    [null, { type: "authentication_error", message: "No." }, "key"],
    [null, { type: "invalid_request_error", message: "No." }, "rejected"],
    [400, "Unrecognized request argument supplied: safety_settings", "rejected"],
    [400, "Failed to parse tools: Missing tool type", "rejected"],
    [null, "The content moderation service is temporarily unavailable.", "transient"],
    [400, "The request was rejected because it was considered high risk", "refusal"],
    [400, "Content violates usage guidelines.", "refusal"],
    [500, "litellm.InternalServerError: Output blocked by content filtering policy", "refusal"],
  ])("%s %j has the cause %s", (status, body, cause) => {
    expect(judged(status, body).cause).toBe(cause);
  });

  it.each([
    [[{ error: { details: [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "17s" }] } }], 17_000],
    [JSON.stringify({ retryDelay: "2.5s" }), 2500],
    [{ error: { metadata: { headers: { "Retry-After": "120" } } } }, 120_000],
    ["Please try again in 1m3.5s.", 63_500],
    ["Please try again in 20ms.", 20],
    ["Please try again in 1h2m3s.", 3_723_000],
    ["Please retry after 2 minutes.", 120_000],
    ["Please retry after 6 seconds.", 6000],
  ])("states its wait in the body: %j", (body, retryAfterMs) => {
    expect(judged(429, body)).toMatchObject({ cause: "transient", retryAfterMs });
  });

  it.each([
    'error: {"code":400,"message":"the request exceeds the available context size"}\n\n',
    'event: error\ndata: {"message":"Input is too long."}\n\n',
    "event: error\ndata: Input is too long.\n\n",
    'data: {"object":"error","message":"Input is too long.","code":400}\n\n',
  ])("is found in a stream as %j", async (event) => {
    const { complete } = await served(() => ({ stream: [event] }));
    expect(await complete()).toMatchObject({ kind: "overflow" });
  });

  it("that breaks off a reply may have been billed, whatever its code", async () => {
    const stream = [delta({ content: "half" }), { error: { code: 502, message: "Provider disconnected." } }];
    const lost: string[] = [];
    const model = (await served(() => ({ stream }))).source.open(0, undefined, (detail) => lost.push(detail));
    await expect(model.complete({ messages: [user("hi")], tools: [] }, signal)).rejects.toThrow("disconnected");
    expect(lost).toHaveLength(1);
  });

  it("402 is waited out if it says for how long", () => {
    expect(judged(402, "No credit.", { "retry-after": "3" })).toMatchObject({ cause: "transient", retryAfterMs: 3000 });
  });
});

it.each([
  ["endTurn", "stop"],
  ["FINISH_REASON_STOP", "stop"],
  ["eosFound", "stop"],
  ["toolUse", "tool_calls"],
  ["maxTokens", "length"],
  ["ERROR_LIMIT", "overflow"],
  ["BLOCKLIST", "refusal"],
  ["context_canceled", "provider_error"],
  ["context_deadline_exceeded", "provider_error"],
  ["kv_cache_blocks_exhausted", "provider_error"],
  ["rate_limit", "provider_error"],
  ["FINISH_REASON_UNSPECIFIED", "unknown"],
])("the finish reason %s means %s", (reason, finish) => {
  expect(classifyFinish(reason)).toBe(finish);
});

/** The model writes the right answer, and then gives the replies in turn. The last is repeated. */
async function trialWith(model: string, ...replies: (TurnReply | RawReply)[]) {
  const all = [{ call: shell("echo 42 > answer.txt") }, ...replies];
  let calls = 0;
  const lab = await hosted(() => all[calls++] ?? all.at(-1));
  const { rows, spend } = await lab.run(model, { retries: 1, budgetTokens: 1e6 });
  expect(lab.provider.rejections).toEqual([]);
  return { ...rows[0], calls, spend, lab };
}

describe("a reply", () => {
  const broken: [string, TurnReply | RawReply][] = [
    ...Object.values(MODELS).flatMap((model): [string, TurnReply][] => [
      [model, {}],
      [model, { reasoning: "Hm." }],
    ]),
    [MODELS.chat, { text: " \n" }],
    [MODELS.chat, { text: "<think>Hm.</think>" }],
    [MODELS.chat, { text: "I will.", finishReason: "tool_calls" }],
    [MODELS.chat, { text: "I will.", finishReason: "function_call_filter: MALFORMED_FUNCTION_CALL" }],
    [MODELS.chat, { text: "I will.", finishReason: "OTHER" }],
    [MODELS.chat, apiError(500, "error parsing tool call: raw='{', err=unexpected end of JSON input")],
    [CLAUDE, { call: shell("rm answer.txt"), finishReason: "schema_enforcement_failed" }],
    [CLAUDE, { text: "Wait.", finishReason: "pause_turn" }],
  ];

  it.each(broken)("from %s of %j is a protocol error, and is asked for again", async (model, reply) => {
    const trial = await trialWith(model, reply, { text: "Done." });
    expect(trial).toMatchObject({ passed: true, stopReason: "done", calls: 3 });
    expect(await trial.lab.query("SELECT protocol_errors FROM trials")).toEqual([{ protocol_errors: 1 }]);
  });

  it("that was empty shows in a diagnosis", async () => {
    const { lab } = await trialWith(GPT, {}, { text: "Done." });
    const { finding } = await diagnose({ from: "run", store: lab.options.store });
    expect(JSON.stringify(finding)).toContain("The reply was empty or broken");
  });

  it("that stays empty ends the trial with no claim", async () => {
    expect(await trialWith(GPT, {})).toMatchObject({
      passed: true,
      stopReason: "protocol_errors",
      claimed: false,
      calls: 6,
    });
  });

  it.each<[string, TurnReply | RawReply]>([
    [MODELS.chat, { text: "Here is", finishReason: "content_filter" }],
    [MODELS.chat, { status: 200, body: { choices: [{ message: { refusal: "No." }, finish_reason: "stop" }] } }],
    [
      MODELS.chat,
      {
        status: 200,
        body: { choices: [{ message: { content: "x" }, finish_reason: "stop", native_finish_reason: "SAFETY" }] },
      },
    ],
    [GPT, { text: "Here is", finishReason: "content_filter" }],
    [GPT, apiError(400, "This request was declined.", "cyber_policy")],
    [
      GPT,
      { status: 200, body: { id: "r", output: [{ type: "message", content: [{ type: "refusal", refusal: "No." }] }] } },
    ],
    [CLAUDE, { call: shell("rm answer.txt"), finishReason: "refusal" }],
  ])("from %s of %j is a refusal, graded as it stands and bought once", async (model, reply) => {
    expect(await trialWith(model, reply)).toMatchObject({
      passed: true,
      stopReason: "refusal",
      claimed: false,
      calls: 2,
    });
  });

  it.each(["insufficient_system_resource", "network_error", "abort", "server_overloaded"])(
    "that ends with %s is tried again, and never graded",
    async (finishReason) => {
      const fault = { text: "Done.", finishReason };
      expect(await trialWith(MODELS.chat, fault, { text: "Done." })).toMatchObject({ stopReason: "done", calls: 3 });
      const { complete } = await served(() => fault);
      await expect(complete()).rejects.toMatchObject({ fault: "endpoint" });
    },
  );

  it("that reaches the end of Claude's window is an overflow, and is paid for", async () => {
    const trial = await trialWith(CLAUDE, { text: "And", finishReason: "model_context_window_exceeded" });
    const { input, cacheRead, cacheWrite, output } = trial.lab.provider.served;
    const tokens = input + cacheRead + cacheWrite + output;
    expect(trial).toMatchObject({ passed: true, stopReason: "context_overflow", tokens, spend: { calls: 2, tokens } });
  });

  it("that uses all of its cap in Responses is cut off, though llama.cpp calls it completed", async () => {
    const lab = await hosted(() => ({
      text: "And then",
      usage: { input: 9, cacheRead: 0, cacheWrite: 0, output: 20 },
    }));
    const within = (maxOutputTokens: number) =>
      lab
        .source(GPT)
        .open(0)
        .complete({ messages: [user("hi")], tools: [], maxOutputTokens }, signal);
    expect([await within(20), await within(21)]).toMatchObject([{ truncated: true }, { truncated: false }]);
  });

  it("is cut off where only OpenRouter's native reason says so", async () => {
    const choice = { delta: { content: "x" }, finish_reason: "stop", native_finish_reason: "max_output_tokens" };
    const { reply } = await served(() => ({ stream: [{ choices: [choice] }] }));
    expect(await reply()).toMatchObject({ truncated: true });
  });

  it("keeps its reason when a proxy adds a last chunk that says stop", async () => {
    const { reply } = await served(() => ({ stream: [delta({ content: "x" }, "length"), delta({}, "stop")] }));
    expect(await reply()).toMatchObject({ truncated: true, finishReason: "length" });
  });
});

describe("a prompt that Ollama cut", () => {
  const words = (count: number) => user("word ".repeat(count));
  const thought = {
    role: "assistant",
    content: [],
    toolCalls: [],
    reasoning: { field: "reasoning", text: "x".repeat(4000) },
  };

  it.each([
    ["did not grow", [[words(50)], 100], [[words(50), words(5)], 100], "overflow"],
    ["grew by less than was added", [[words(50)], 100], [[words(50), words(500)], 150], "overflow"],
    ["is far too small for its text", [[words(5)], 20], [[words(9000)], 4000], "overflow"],
    ["fills the window", [[words(5)], 20], [[words(4000)], 4096], "overflow"],
    ["grew", [[words(50)], 100], [[words(50), words(500)], 610], "reply"],
    ["was compacted", [[words(500)], 600], [[words(50), words(5)], 100], "reply"],
    ["lost only old reasoning", [[words(5), thought], 1100], [[words(5), thought, words(5)], 40], "reply"],
  ])("is told by a count that %s", async (_case, first, second, kind) => {
    const usageAt = (call: number) => ({ prompt_tokens: [first, second][call][1], completion_tokens: 5 });
    const setup = { name: "ollama/m", profile: { contextWindow: 4096 } };
    const { complete } = await served((_request, call) => ({ text: "OK", usage: usageAt(call) }), setup);
    expect((await complete({ messages: first[0] })).kind).toBe("reply");
    expect((await complete({ messages: second[0] })).kind).toBe(kind);
  });
});
