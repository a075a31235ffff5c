import { describe, expect, it } from "vitest";
import { forkedCalls, inOrderBought, type ReplayCache } from "../../../experiments/run/forking.js";
import { PROTOCOL_NAMES } from "../../../harness/models/protocols/registry.js";
import type { TurnScript } from "../../support/protocols.js";
import { sharedSandbox } from "../sandboxes/sandboxes.js";
import { CALL, gatewayOn, KEY, requestIn } from "./rig.js";

const sandbox = sharedSandbox("host");

/** Two trials of one scope. Each has its own gateway, and its own endpoint that counts what it bought. */
async function siblings(firstScript: TurnScript) {
  const cache: ReplayCache = { replies: new Map(), recordings: new Map(), outputs: new Map() };
  async function trial(script: TurnScript) {
    const requests: string[] = [];
    const rig = await gatewayOn(await sandbox(), script, {
      cache: forkedCalls(cache, requests),
      onReply(reply, { key, recording }) {
        cache.replies.set(key, reply);
        if (recording) cache.recordings.set(key, recording);
      },
    });
    return { ...rig, path: () => inOrderBought(requests, cache) };
  }
  return Promise.all([trial(firstScript), trial(() => ({ text: "Bought again." }))]);
}

const chat = requestIn("chat", true);
const chatWith = (fields: object) => ({ ...chat, body: { ...chat.body, ...fields } });
const completions = ({ events }) => events.flatMap((event) => event.completion ?? []);

describe("a sibling's gateway", () => {
  it.each(PROTOCOL_NAMES)("gives the same bytes and the same steps in %s, streamed or not", async (protocol) => {
    const [first, second] = await siblings(() => ({ text: "Héllo.", reasoning: "Hm.", call: CALL }));
    for (const stream of [true, false]) {
      const bought = await first.ask(requestIn(protocol, stream));
      const shared = await second.ask(requestIn(protocol, stream));
      expect([shared.text, shared.headers.get("content-type")]).toEqual([
        bought.text,
        bought.headers.get("content-type"),
      ]);
    }
    await Promise.all([first.gateway.close(), second.gateway.close()]);
    expect([first.endpoint.turns.length, second.endpoint.turns.length]).toEqual([2, 0]);
    expect(completions(second)).toEqual(completions(first).map((completion) => ({ ...completion, shared: true })));
  });

  it("leaves only labels out of the comparison, and buys a request that it repeats", async () => {
    const [first, second] = await siblings(() => ({ text: "First." }));
    const tools = (properties: object) => [{ type: "function", function: { name: "f", parameters: { properties } } }];
    const usual = { tools: tools({ a: {}, b: {} }) };
    await first.ask(chatWith({ ...usual, user: "1", prompt_cache_key: "1", metadata: { session: "1" } }));
    const buys = async (fields: object, headers = {}): Promise<boolean> => {
      const before = second.endpoint.turns.length;
      const authorization = `Bearer ${second.gateway.token}`;
      await second.ask(chatWith({ ...usual, ...fields }), { headers: { authorization, ...headers } });
      return second.endpoint.turns.length > before;
    };
    expect(await buys({ temperature: 0 })).toBe(true);
    expect(await buys({ unheard_of: "2" })).toBe(true);
    expect(await buys({ tools: tools({ b: {}, a: {} }) })).toBe(true);
    expect(await buys({}, { "openai-beta": "other" })).toBe(true);
    expect(await buys({ user: "2", prompt_cache_key: "2", metadata: { session: "2" } })).toBe(false);
    expect(await buys({})).toBe(true);
  });

  it("shares the reply that followed an outage, and not the outage", async () => {
    let calls = 0;
    const [first, second] = await siblings(() => (++calls === 1 ? { status: 503 } : { text: "Up." }));
    await first.ask(chat);
    const { text } = await first.ask(chat);
    await first.gateway.close();
    expect([(await second.ask(chat)).text, second.path()]).toEqual([text, first.path()]);
    expect(second.endpoint.turns).toEqual([]);
  });

  it("shares a refusal that came as an error, since asking again would be a second chance", async () => {
    const [first, second] = await siblings(() => ({ status: 400, body: { error: { code: "cyber_policy" } } }));
    const { text } = await first.ask(chat);
    expect(await second.ask(chat)).toMatchObject({ status: 400, text });
    expect([second.gateway.stopReason(), second.endpoint.turns]).toEqual(["refusal", []]);
  });

  it("takes as long over a reply as the endpoint did, and has one path for calls in any order", async () => {
    const [first, second] = await siblings(() => new Promise((reply) => setTimeout(reply, 150, { text: "Slow." })));
    const helper = chatWith({ tools: undefined });
    await first.ask(helper);
    await first.ask(chat);
    const started = performance.now();
    await second.ask(chat);
    expect(performance.now() - started).toBeGreaterThan(140);
    await second.ask(helper);
    expect([second.path(), second.endpoint.turns]).toEqual([first.path(), []]);
  });

  it.each([
    ["holds the key in pieces", KEY, chat],
    ["used a container of the provider's", "Ran.", chatWith({ tools: [{ type: "code_interpreter" }] })],
  ])("has no recording of a reply that %s", async (_, text, request) => {
    const [first, second] = await siblings(() => ({ text }));
    await first.ask(request);
    await first.gateway.close();
    await second.ask(request);
    expect(second.endpoint.turns).toHaveLength(1);
  });
});
