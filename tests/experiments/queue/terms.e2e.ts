import { afterEach, describe, expect, it, vi } from "vitest";
import { settingsOf } from "../../../experiments/options.js";
import { admissible } from "../../../experiments/queue/coordinator/admissible.js";
import { grantsOf, modelSettingsOf, resolveGranted } from "../../../experiments/queue/model-settings.js";
import { endpointsOf } from "../../../experiments/run/endpoints.js";
import { applyEntry, readState } from "../../../experiments/run/run-state.js";
import { resolveModel } from "../../../harness/models/resolve.js";
import { tempFolder } from "../../support/files.js";

afterEach(() => void vi.unstubAllEnvs());

describe("a model's settings", () => {
  const address = "http://127.0.0.1:9/v1";
  const profile = { baseUrl: `${address}?code=query-secret`, apiKeyEnv: "LAB_KEY" };

  it("travel with no secret, and get the worker's own back", () => {
    vi.stubEnv("LAB_KEY", "the-coordinators-key");
    const settings = settingsOf({ profiles: { lab: { ...profile, extraBody: { auth: "the-coordinators-key" } } } });
    const terms = { ...modelSettingsOf(settings), endpoints: endpointsOf([resolveModel("lab/m", settings)]) };
    const planned = resolveModel("lab/m", settings).settings;
    expect(JSON.stringify(terms)).not.toMatch(/query-secret|coordinators-key/);

    vi.stubEnv("LAB_KEY", "the-workers-own-key");
    expect(() => resolveGranted("lab/m", terms, [], ["LAB_KEY"])).toThrow("has a query");
    const source = resolveGranted("lab/m", terms, grantsOf(settingsOf({ profiles: { lab: profile } }), []), []);
    expect(source.transport?.().target).toMatchObject({ options: { extraBody: { auth: "the-workers-own-key" } } });
    expect(source.transport?.().target.baseUrl.href).toBe(profile.baseUrl);
    expect(source.settings).toEqual(planned);
  });

  it("take a worker's own key in the query, and not its own deployment", () => {
    const withQuery = (query: string) => settingsOf({ profiles: { lab: { baseUrl: `${address}?${query}` } } });
    const planned = withQuery("deployment=a&code=one");
    const terms = { ...modelSettingsOf(planned), endpoints: endpointsOf([resolveModel("lab/m", planned)]) };
    const resolve = (query: string) => resolveGranted("lab/m", terms, grantsOf(withQuery(query), []), []);
    expect(resolve("code=two&deployment=a").transport().target.baseUrl.search).toBe("?code=two&deployment=a");
    expect(() => resolve("deployment=b&code=one")).toThrow("another deployment");
  });

  it.each([
    ["LAB_KEY", "http://127.0.0.1:10/v1"],
    ["LAB_KEY", `${address}0`],
    ["LAB_KEY", `${address}/../other`],
    ["OTHER_KEY", address],
    ["OPENAI_API_KEY", address],
  ])("cannot have %s sent to %s", (apiKeyEnv, baseUrl) => {
    const grants = grantsOf(settingsOf({}), [`LAB_KEY=${address}`]);
    const terms = modelSettingsOf(settingsOf({ apiKeyEnv, baseUrl }));
    expect(() => resolveGranted("m", terms, grants, [])).toThrow(`may not send ${apiKeyEnv}`);
  });
});

it("the journal takes a message once, and of a worker that was replaced only its spend", async () => {
  const state = await readState(`${tempFolder()}/journal.jsonl`);
  const of = { group: "g", trial: "t" };
  const reply = { type: "reply", ...of, scope: "g", key: "k", reply: { usage: null, costUsd: 1 } };
  const take = (via: string, after: string, record: object) => {
    const [delivery, number] = via.split(":");
    const message = { kind: "record", delivery, number: Number(number), after, record };
    const taken = admissible(message as never, state, undefined).record;
    if (taken) applyEntry(state, { record: taken, start: state.length, end: state.length + 1 });
    return taken;
  };
  expect(take("old:1", "", reply)).toMatchObject({ scope: "g" });
  expect(take("old:1", "", reply)).toBeNull();
  expect(take("new:1", "old:1", { type: "start", ...of, attempt: 2 })).not.toBeNull();
  expect(take("old:2", "old:1", reply)).toMatchObject({ late: true, scope: "old" });
  expect(take("old:2", "old:1", reply)).toBeNull();
  expect(take("old:3", "old:2", { type: "result", ...of })).toBeNull();
  expect(take("new:2", "new:1", reply)).toMatchObject({ scope: "g" });
  expect(state.spend.costUsd).toBe(3);
});
