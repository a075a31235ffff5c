import { beforeAll, expect, test } from "vitest";
import { estimateTokens, type Message, textOf, textParts } from "../../../../harness/loop/messages.js";
import { builtinSource } from "../../../../harness/models/builtin/source.js";
import type { Model } from "../../../../harness/models/model.js";
import { HOPELESS, work } from "./work.js";

const SEED = 7;
const signal = new AbortController().signal;
let recorded: Awaited<ReturnType<typeof work>>;

beforeAll(async () => {
  const testCommand = "echo 'FAIL greets: expected Bonjour (12.5ms)'; echo '1 failed, 2 passed in 0.04s'; exit 1";
  recorded = await work({ ...HOPELESS, testCommand }, { seed: SEED, steps: 14 });
});

async function ask(model: Model, messages: readonly Message[]) {
  const completion = await model.complete({ messages, tools: recorded.specs }, signal);
  if (completion.kind !== "reply") throw new Error(completion.detail);
  return completion;
}

function stepsOf(history: readonly Message[]): number[] {
  return history.flatMap(({ role }, index) => (role === "assistant" ? [index] : []));
}

test("an instance that was asked nothing before gives the same reply at every step", async () => {
  const history = structuredClone(recorded.history);
  for (const at of stepsOf(history)) {
    expect((await ask(builtinSource().open(SEED), history.slice(0, at))).message).toEqual(history[at]);
  }
});

test("what an instance was asked before does not matter, even with the same message objects", async () => {
  const { history } = recorded;
  const model = builtinSource().open(SEED);
  for (const at of stepsOf(history).reverse()) {
    const shortened = [...history.slice(0, 1), ...history.slice(at)];
    expect((await ask(model, shortened)).message).toEqual((await ask(builtinSource().open(SEED), shortened)).message);
    expect((await ask(model, history.slice(0, at))).message).toEqual(history[at]);
  }
});

test("durations, and a user's remarks along the way, do not change the search", async () => {
  const last = stepsOf(recorded.history).at(-1) ?? 0;
  const noisy = recorded.history.slice(0, last).flatMap((message, at): Message[] => {
    if (message.role === "assistant") return [{ role: "user", content: textParts("Take care.") }, message];
    const text = textOf(message).replace("12.5ms", `${at}ms`).replace("0.04s", `${at}.5s`);
    return [{ ...message, content: textParts(text) }];
  });
  expect((await ask(builtinSource().open(SEED), noisy)).message).toEqual(recorded.history[last]);
});

test("the seed orders the search", async () => {
  const survey = recorded.history.slice(
    0,
    stepsOf(recorded.history).find((at) => textOf(recorded.history[at] ?? { content: [] }).startsWith("Trying")),
  );
  const firsts = await Promise.all([1, 2, 3, 4, 5].map((seed) => ask(builtinSource().open(seed), survey)));
  expect(new Set(firsts.map(({ message }) => textOf(message))).size).toBeGreaterThan(2);
});

test("a reply is free, and its tokens are estimates, as the notice says", async () => {
  const task = recorded.history.slice(0, 1);
  const { usage, costUsd, message } = await ask(builtinSource().open(SEED), task);
  expect(costUsd).toBe(0);
  expect(usage).toEqual({
    input: task.map(estimateTokens)[0],
    cacheRead: 0,
    cacheWrite: 0,
    output: estimateTokens(message),
  });
  expect(builtinSource().notice).toMatch(/not a language model.*estimates/);
});

test("a request beyond the context window overflows", async () => {
  const messages: Message[] = [{ role: "user", content: textParts("word ".repeat(110_000)) }];
  const completion = await builtinSource().open(SEED).complete({ messages, tools: recorded.specs }, signal);
  expect(completion.kind).toBe("overflow");
});
