import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { buildAgent } from "../../harness/loop/build-agent.js";
import { imageHeader } from "../../harness/models/images/image-header.js";
import { leaseNamed } from "../../harness/models/rate-limits/lease.js";
import { modelResolver } from "../../harness/models/resolver.js";
import { runTool } from "../../harness/tools/dispatch.js";
import type { Tool } from "../../harness/tools/tool.js";
import { GPT, hosted } from "./models/hosted.js";
import { apiError, leaseFolder, signal } from "./models/served.js";
import { PICTURES } from "./pictures.js";
import { sharedSandbox } from "./sandboxes/sandboxes.js";
import { load } from "./work.js";

const KEY = "sk-real-0123456789";
const BASE64 = PICTURES[0]?.[1] ?? "";
const PNG = Buffer.from(BASE64, "base64");
const sandbox = sharedSandbox("host");
const image = (item: object) => ({ status: 200, body: { data: [item] } });
const GOOD = image({ b64_json: BASE64 });

/** The last answer is repeated. /made.png is served too. */
async function studio(answers: { status: number; body: object }[], model = "art/m") {
  const seen: { path?: string; key?: string; body: Response }[] = [];
  const server = createServer(async (request, response) => {
    const headers = { "content-type": request.headers["content-type"] ?? "" };
    const body = new Response(new Uint8Array(await buffer(request)), { headers });
    const answer =
      answers[seen.push({ path: request.url, key: request.headers.authorization, body }) - 1] ?? answers.at(-1);
    if (request.url === "/made.png") response.end(PNG);
    else response.writeHead(answer?.status ?? 500).end(JSON.stringify(answer?.body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const env = { KEY, ...leaseFolder() };
  const sourceOf = modelResolver({ retries: 0, env, profiles: { art: { baseUrl, apiKeyEnv: "KEY", lease: "gpu" } } });
  const settings = { model, size: "512x512", extraBody: { quality: "low" } };
  const { tools } = buildAgent(
    (await load({ tools: { generate_image: settings, edit_image: settings } })).content,
    false,
  );
  const rules = { testCommand: null, isProtected: (path: string) => path.startsWith("kept/") };
  const context = { ...rules, sandbox: await sandbox(), sourceOf, signal };
  const use = (input: object = {}) =>
    runTool(
      tools.get("source" in input ? "edit_image" : "generate_image") as Tool,
      { prompt: "A fox", path: "art/a.png", ...input },
      context,
    );
  return { seen, use, baseUrl, env };
}

it.each(PICTURES)("a %s is known by its bytes, and not when it is cut short (%#)", (format, base64) => {
  const bytes = Buffer.from(base64, "base64");
  expect(imageHeader(bytes)).toEqual({ format, width: 5, height: 3 });
  for (let length = 0; length < bytes.length - 4; length++) expect(imageHeader(bytes.subarray(0, length))).toBeNull();
});

it("an image is made, then edited, and the model is told only where and how large it is", async () => {
  const { seen, use } = await studio([GOOD]);
  expect(await use()).toEqual({ text: `Wrote art/a.png: png, 5x3 pixels, ${PNG.length} bytes.` });
  expect((await use({ source: "art/a.png", path: "b.jpg" })).text).toContain("not the one that its name suggests");
  expect(Buffer.from(await (await sandbox()).readFile("b.jpg"))).toEqual(PNG);
  const fields = { model: "m", prompt: "A fox", size: "512x512", quality: "low", response_format: "b64_json" };
  expect(seen).toMatchObject(
    ["generations", "edits"].map((to) => ({ path: `/v1/images/${to}`, key: `Bearer ${KEY}` })),
  );
  expect(await seen[0]?.body.json()).toEqual(fields);
  const { image: sent, ...form } = Object.fromEntries((await seen[1]?.body.formData()) ?? []);
  expect([form, (sent as File).type, Buffer.from(await (sent as File).arrayBuffer())]).toEqual([
    fields,
    "image/png",
    PNG,
  ]);
});

it("a link is followed only on the endpoint's own origin", async () => {
  const own = await studio([apiError(400, "Unknown parameter: 'response_format'."), image({ url: "/made.png" })]);
  expect((await own.use()).text).toContain("5x3");
  expect(await own.seen[1]?.body.json()).not.toHaveProperty("response_format");
  const other = await studio([image({ url: new URL("/made.png", own.baseUrl).href })]);
  await expect(other.use()).rejects.toThrow("another origin");
  expect(own.seen).toHaveLength(3);
});

it.each([
  [{ path: "../a.png" }, "outside the work directory"],
  [{ path: "kept/a.png" }, "is protected"],
  [{ path: "index.html" }, "must end in .png"],
  [{ source: "../a.png" }, "outside the work directory"],
  [{ source: "text.png" }, "is not a whole PNG"],
])("%j is refused before anything is paid for", async (input, why) => {
  const { seen, use } = await studio([GOOD]);
  await (await sandbox()).writeFile("text.png", Buffer.from("Words."));
  expect([await use(input), seen]).toEqual([{ error: "tool", text: expect.stringContaining(why) }, []]);
});

it("a refused prompt is a tool error, with no key in it", async () => {
  const { use } = await studio([apiError(400, `Rejected by the safety system for ${KEY}`, "moderation_blocked")]);
  expect(await use()).toEqual({ error: "tool", text: expect.stringContaining("safety system for [key]") });
});

it.each([
  ["HTTP 503", "endpoint", () => apiError(503, "Down")],
  ["does not exist", "endpoint", () => apiError(400, "The model 'm' does not exist.")],
  ["refused the key", "account", () => apiError(401, "No")],
  ["holds no image", "endpoint", () => image({})],
  ["not a whole PNG", "endpoint", () => image({ b64_json: btoa("<html>") })],
  ["over 20 MiB", "endpoint", () => image({ b64_json: Buffer.concat([PNG], 21 * 2 ** 20).toString("base64") })],
])("an endpoint's fault is not the agent's: %s", async (why, fault, answer) => {
  const { use } = await studio([answer()]);
  await expect(use({ path: "never.png" })).rejects.toMatchObject({ fault, message: expect.stringContaining(why) });
  await expect((await sandbox()).readFile("never.png")).rejects.toThrow();
});

it.each(["builtin", "typo/m"])("nor is a setting that names %s", async (model) => {
  await expect((await studio([GOOD], model)).use()).rejects.toMatchObject({ fault: "harness" });
});

it("an image waits for its model's lease", async () => {
  const { seen, use, env } = await studio([GOOD]);
  const release = await leaseNamed("gpu", env)(signal);
  const used = use();
  await sleep(100);
  expect(seen).toEqual([]);
  release();
  expect((await used).text).toContain("5x3");
});

it("a harness's own tool keeps the name, and its place among the others", async () => {
  const own = { command: "true", description: "Mine" };
  const { content } = await load({ tools: { generate_image: own, draw: own } });
  expect(content.tools.generate_image).toEqual(content.tools.draw);
  expect(buildAgent(content, false).specs.slice(-2)).toMatchObject([{ name: "draw" }, { description: "Mine" }]);
  await expect(load({ tools: { edit_image: { size: "big" } } })).rejects.toThrow("WIDTHxHEIGHT");
});

it.each([
  ["openai/gpt-image-2", {}, (100 * 5 + 1000 * 30) / 1e6],
  ["art/m", { prices: { input: 0, output: 0, image: 0.04 } }, 0.04],
])("an image from %s counts toward the trial's cost and the run's budget", async (model, profile, costUsd) => {
  const { baseUrl } = await studio([
    { status: 200, body: { ...GOOD.body, usage: { input_tokens: 100, output_tokens: 1000 } } },
  ]);
  const call = { name: "generate_image", arguments: { prompt: "A fox", path: "a.png" } };
  const lab = await hosted(() => ({ call }), { prices: { input: 0, output: 0 } });
  const harness = lab.harness({ tools: { generate_image: { model } }, limits: { steps: 2 } });
  const profiles = { ...lab.options.profiles, [model.split("/")[0]]: { baseUrl, apiKeyEnv: null, ...profile } };
  const { rows, spend } = await lab.run("vllm/m", { harness, profiles, budgetUsd: 1 });
  expect([rows[0].costUsd, spend.costUsd]).toEqual(Array(2).fill(expect.closeTo(2 * costUsd, 6)));
});

it("a budget in dollars is refused if images have no price", async () => {
  const lab = await hosted(() => ({}));
  const harness = lab.harness({ tools: { generate_image: { model: "vllm/painter" } } });
  await expect(lab.run(GPT, { harness, budgetUsd: 1 })).rejects.toThrow("an image from vllm/painter is unknown");
});
