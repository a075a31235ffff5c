import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { z } from "zod";
import { textOf } from "../../../../harness/loop/messages.js";
import type { ModelRequest, Reply } from "../../../../harness/models/model.js";
import { LOOP_PROTOCOLS } from "../../../../harness/models/protocols/registry.js";
import { judgeReply } from "../../../../harness/models/replies/finish-reason.js";
import { resolveModel } from "../../../../harness/models/resolve.js";
import { result, signal, user } from "../served.js";
import { CONTEXT_WINDOW, type Server, startLiteLlm, startLlamaCpp } from "./servers.js";

const servers: Record<string, Server> = {};
const TOOL = {
  name: "read_file",
  description: "Reads a file.",
  parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
};

beforeAll(async () => {
  servers.toolless = await startLlamaCpp({ tools: false });
  servers["llama.cpp"] = await startLlamaCpp({ tools: true });
  servers.LiteLLM = await startLiteLlm(servers["llama.cpp"]);
});
afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));

function clientOf(server: string, protocol) {
  const real = {
    baseUrl: servers[server].url,
    apiKeyEnv: "KEY",
    protocol,
    temperature: 0,
    maxOutputTokens: 48,
  };
  const source = resolveModel("real/m", { profiles: { real }, retries: 0, env: { KEY: "sk-made-up-for-this-test" } });
  const complete = async (request: Partial<ModelRequest>) =>
    (await source.open(0).complete({ messages: [], tools: [], ...request }, signal)) as Reply;
  return { source, complete };
}

describe.each(["llama.cpp", "LiteLLM"].flatMap((server) => LOOP_PROTOCOLS.map((protocol) => [server, protocol])))(
  "%s in %s",
  (server, protocol) => {
    it("passes the probe with a tool", async () => {
      const probe = await clientOf(server, protocol).source.probe(signal, { tools: true });
      expect(probe).toMatchObject({ unreachable: null, reportsUsage: true, reportsCost: expect.any(Boolean) });
      if (server === "llama.cpp") expect(probe.contextWindow).toBe(CONTEXT_WINDOW);
    });

    it("calls a tool, takes its result, and answers", async () => {
      const { complete } = clientOf(server, protocol);
      const messages = [user("Call read_file with the path pet.txt.")];
      const { message, usage } = await complete({ messages, tools: [TOOL] });
      expect(message.toolCalls.map((call) => [call.name, JSON.parse(call.arguments)])).toEqual([
        ["read_file", { path: "pet.txt" }],
      ]);
      expect(usage?.output).toBeGreaterThan(5);
      const history = [
        ...messages,
        message,
        result(message.toolCalls[0].id, "The pet is named Biscuit."),
        user("What is the pet's name?"),
      ];
      const answer = await complete({ messages: history, tools: [TOOL] });
      expect([judgeReply(answer), textOf(answer.message)]).toEqual(["answer", expect.stringContaining("Biscuit")]);
    });

    it("says that a reply hit its cap", async () => {
      const reply = await clientOf(server, protocol).complete({
        messages: [user("Write a long story.")],
        maxOutputTokens: 16,
      });
      expect(judgeReply(reply)).toBe("truncated");
    });

    it("takes a schema", async () => {
      const schema = { name: "colour", schema: z.toJSONSchema(z.object({ colour: z.string() })) };
      const question = 'What colour is grass? Answer in JSON, as {"colour": "..."}.';
      const reply = await clientOf(server, protocol).complete({ messages: [user(question)], schema });
      expect(textOf(reply.message)).toMatch(/"colour"/);
    });

    it("says that a prompt is too long", async () => {
      const completion = await clientOf(server, protocol).complete({
        messages: [user("word ".repeat(CONTEXT_WINDOW))],
      });
      expect(completion.kind).toBe("overflow");
    });
  },
);

it.each(LOOP_PROTOCOLS)(
  "the probe finds in %s that llama.cpp drops tools which its template lacks",
  async (protocol) => {
    await expect(clientOf("toolless", protocol).source.probe(signal, { tools: true })).rejects.toThrow(
      "drops the tools",
    );
  },
);

it("the probe finds a model that LiteLLM does not have", async () => {
  const options = {
    baseUrl: servers.LiteLLM.url,
    apiKeyEnv: "KEY",
    env: { KEY: "sk-made-up-for-this-test" },
    retries: 0,
  };
  await expect(resolveModel("other", options).probe(signal)).rejects.toThrow('a model named "other"');
});
