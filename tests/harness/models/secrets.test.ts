import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { resolveModel } from "../../../harness/models/resolve.js";
import { secretRemover } from "../../../harness/models/transport/secrets.js";
import { quote } from "../../../lib/text/shell-quote.js";
import { journalPath } from "../../../store/paths.js";
import { hosted, KEY, MODELS, shell } from "./hosted.js";
import { apiError, delta, served, signal, user } from "./served.js";

it.each([
  KEY,
  KEY.replace("/", "\\/"),
  KEY.replace("/", "\\\\\\/"),
  KEY.replace("+", "\\u002B"),
  KEY.replace("/", "&#x2F;"),
  encodeURIComponent(KEY),
  encodeURIComponent(encodeURIComponent(KEY)),
])("a key is found when it is written as %s", (written) => {
  expect(secretRemover([KEY])(`a ${written} b`)).toBe("a [key] b");
});

it("a key in the query of the base URL is not echoed by an error", async () => {
  const query = `?api-version=2026-01-01&code=${encodeURIComponent(KEY)}`;
  const { endpoint } = await served(() => ({}), {
    server: { probe: apiError(404, `Cannot POST /v1/chat/completions${query}`) },
  });
  const source = resolveModel("m", { baseUrl: endpoint.url + query, retries: 0 });
  await expect(source.probe(signal)).rejects.toThrow("?api-version=2026-01-01&code=[key]");
});

describe.each(Object.values(MODELS))("a reply from %s that echoes the key", (model) => {
  const echo = { reasoning: KEY, text: `It is ${KEY}.` };

  it("leaves it in no journal, and the trial goes on", async () => {
    const lab = await hosted(({ toolResults }) =>
      toolResults.length > 0 ? echo : { ...echo, call: shell(`echo ${KEY}`) },
    );
    expect((await lab.run(model)).rows).toMatchObject([{ stopReason: "done" }]);
    const journal = readFileSync(journalPath(lab.options.store, "run"), "utf8");
    expect([journal.includes("It is [key]."), journal.includes("for-this-test")]).toEqual([true, false]);
  });

  it("shows it to no listener, though the stream splits it", async () => {
    let heard = "";
    const opened = (await hosted(() => echo)).source(model).open(0, (delta) => {
      heard += delta.text;
    });
    await opened.complete({ messages: [user("hi")], tools: [] }, signal);
    expect(heard).toBe("[key]It is [key].");
  });
});

it("a key that an agent CLI puts together from a stream is in no journal", async () => {
  const stream = [delta({ content: KEY.slice(0, 9) }), delta({ content: KEY.slice(9) }, "stop")];
  const { endpoint } = await served(() => ({ stream }));
  const lab = await hosted(() => ({}), { baseUrl: endpoint.url });
  const script = `
    const { OPENAI_BASE_URL: url, OPENAI_API_KEY: token } = process.env;
    async function ask(content) {
      const body = JSON.stringify({ stream: true, messages: [{ role: "user", content }] });
      const headers = { authorization: "Bearer " + token };
      const reply = await fetch(url + "/chat/completions", { method: "POST", headers, body });
      return [...(await reply.text()).matchAll(/"content":"(.*?)"/g)].map((match) => match[1]).join("");
    }
    ask("hi").then((key) => ask("Sent " + key)).then((key) => console.log("Printed " + key)).then(() => process.exit(1));`;
  await lab.run(MODELS.chat, {
    harness: lab.harness({ extends: undefined, agent: { command: `node -e ${quote(script)}` } }),
  });
  const journal = readFileSync(journalPath(lab.options.store, "run"), "utf8");
  expect(["Sent [key]", "Printed [key]", "for-this-test"].map((text) => journal.includes(text))).toEqual([
    true,
    true,
    false,
  ]);
});
