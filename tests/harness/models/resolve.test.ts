import { expect, onTestFinished, test, vi } from "vitest";
import { optionsFor, profileSchema, shippedProfiles } from "../../../harness/models/profiles.js";
import { type ResolveOptions, resolveModel } from "../../../harness/models/resolve.js";
import { InputError } from "../../../lib/errors.js";
import { apiError, served, signal } from "./served.js";

const resolve = (name: string, options: Partial<ResolveOptions> = {}) =>
  resolveModel(name, { retries: 0, env: {}, ...options });
const ok = () => ({ text: "ok" });

test("every shipped profile is valid, has no prices, and resolves without its key", () => {
  for (const [name, profile] of Object.entries(shippedProfiles)) {
    expect(profileSchema.parse(profile).prices).toBeUndefined();
    expect(resolve(`${name}/a/b`).settings.model).toBe("a/b");
  }
  expect(resolve("llamacpp/m", { profiles: { "llama.cpp": { temperature: 1 } } }).settings.temperature).toBe(1);
});

test("builtin is offline and says what it is", () => {
  expect(resolve("builtin").notice).toContain("not a language model");
});

test.each([
  { baseURL: "http://a.test" },
  { quirks: { typo: true } },
  { baseUrl: "localhost:80" },
  { prices: { input: 1 } },
  { extraBody: { stream: false } },
])("the profile %j is refused", (profile) => {
  expect(profileSchema.safeParse(profile).success).toBe(false);
});

test("options are overridden key by key: by the user, then by prefix, then by exact name", () => {
  const models = { "gpt-5": { temperature: 3 }, "gpt-*": { temperature: 2, contextWindow: 9 }, other: { timeout: 1 } };
  const mine = { temperature: 1, quirks: { refusesTemperature: true }, models };
  expect(optionsFor("gpt-5", [shippedProfiles.openai ?? {}, mine])).toEqual({
    protocol: "responses",
    temperature: 3,
    contextWindow: 9,
    quirks: { maxTokensField: "max_completion_tokens", refusesTemperature: true },
    extraBody: {},
  });
});

test.each<[string, Partial<ResolveOptions>, string]>([
  ["opnai/gpt", {}, 'Did you mean "openai"?'],
  ["constructor/m", {}, "unknown profile"],
  ["gpt-5", {}, "such as openai/gpt-5"],
  ["ollama/", {}, "such as ollama/NAME"],
  ["mine/m", { profiles: { mine: {} } }, "profiles.mine.baseUrl"],
  ["m", { baseUrl: "localhost:8080" }, "starts with http://"],
  ["m", { baseUrl: "http://me:secret@a.test" }, "--api-key-env"],
])("%s with %j is bad input", (name, options, fix) => {
  expect(() => resolve(name, options)).toThrow(InputError);
  expect(() => resolve(name, options)).toThrow(fix);
});

test("settings follow what shapes replies, and not the address, retries, time-out or prices", () => {
  const settings = (profile: object, retries = 0) =>
    resolve("mine/m", { retries, profiles: { mine: { baseUrl: "http://127.0.0.1:1/v1", ...profile } } }).settings;
  expect(settings({ baseUrl: "http://127.0.0.1:2/v1", timeout: 5, prices: { input: 1, output: 1 } }, 4)).toEqual(
    settings({}),
  );
  expect(settings({ temperature: 0 })).not.toEqual(settings({}));
});

test("--base-url sends the name as typed, takes a matching profile's options, and sends only a key that is named", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ["API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"]) vi.stubEnv(`OPENAI_${name}`, "private");
  vi.stubEnv("OPENAI_CUSTOM_HEADERS", "X-Token: private\nAuthorization: private");
  const { endpoint } = await served(ok);
  const mine = {
    baseUrl: `${endpoint.url}/`,
    apiKeyEnv: "OPENAI_API_KEY",
    contextWindow: 99,
    prices: { input: 1, output: 1 },
  };
  const options = { baseUrl: endpoint.url, profiles: { mine }, env: { ...process.env, MINE: "named" } };
  expect(await resolve("openai/gpt", options).probe(signal)).toEqual({
    unreachable: null,
    contextWindow: 99,
    reportsCost: true,
    reportsUsage: true,
  });
  await resolve("m", { ...options, apiKeyEnv: "MINE" }).probe(signal);
  expect(endpoint.probes.map(({ model, headers }) => [model, headers.authorization])).toEqual([
    ["openai/gpt", undefined],
    ["m", "Bearer named"],
  ]);
  expect(JSON.stringify(endpoint.probes)).not.toContain("private");
});

test("a missing key is found by the probe, before anything is sent", async () => {
  const { endpoint, source } = await served(ok, { apiKeyEnv: "MY_KEY" });
  await expect(source.probe(signal)).rejects.toMatchObject({
    name: "InputError",
    message: expect.stringContaining("export MY_KEY="),
  });
  expect(endpoint.probes).toEqual([]);
});

test("a key typed in place of its variable is not printed", async () => {
  const { source } = await served(ok, { apiKeyEnv: "sk-made-up" });
  await expect(source.probe(signal)).rejects.toThrow(/^(?!.*sk-made-up).*looks like a key/);
});

test.each([
  [401, "--api-key-env"],
  [403, "--api-key-env"],
  [402, "no credit"],
  [404, 'a model named "m"'],
  [400, "Check the model name"],
])("a probe answered with %i is bad input, with the cause and the mend", async (status, fix) => {
  const { source } = await served(ok, { server: { probe: apiError(status, "no way") } });
  await expect(source.probe(signal)).rejects.toMatchObject({
    name: "InputError",
    message: expect.stringMatching(`no way.*${fix}`),
  });
});

test("an endpoint that is failing or down is unreachable after one attempt", async () => {
  const { endpoint, source } = await served(ok, { retries: 9, server: { probe: apiError(503, "loading") } });
  expect((await source.probe(signal)).unreachable).toContain("loading");
  expect(endpoint.probes).toHaveLength(1);
  await endpoint.close();
  expect((await source.probe(signal)).unreachable).toMatch(/ECONNRE|closed/);
});

test.each([
  [{}, true, false],
  [{ cost: 0 }, true, true],
  [{ usage: null }, false, false],
])("a probe answered with %j learns whether usage and cost are reported", async (probe, reportsUsage, reportsCost) => {
  const { source } = await served(ok, { server: { probe } });
  expect(await source.probe(signal)).toEqual({ unreachable: null, contextWindow: null, reportsUsage, reportsCost });
});

test.each([
  [
    "vLLM",
    {
      "/v1/models": {
        data: [
          { id: "other", max_model_len: 1 },
          { id: "m", max_model_len: 4096 },
        ],
      },
    },
  ],
  ["OpenRouter", { "/v1/models": { data: [{ id: "m", context_length: 4096 }] } }],
  [
    "llama.cpp",
    {
      "/v1/models": { data: [{ id: "x.gguf", owned_by: "llamacpp" }] },
      "/props": { default_generation_settings: { n_ctx: 4096 } },
    },
  ],
  [
    "Ollama",
    {
      "/v1/models": { data: [{ id: "m:latest", owned_by: "library" }] },
      "/api/ps": { models: [{ name: "m:latest", context_length: 4096 }] },
    },
  ],
])("the context size is read from %s", async (_server, documents) => {
  const { source } = await served(ok, { server: { documents } });
  expect((await source.probe(signal)).contextWindow).toBe(4096);
});
