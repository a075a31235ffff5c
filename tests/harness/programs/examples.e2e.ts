import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { InputError } from "../../../lib/errors.js";
import { tempFolder } from "../../support/files.js";
import { startProtocolEndpoint } from "../../support/protocols.js";
import { needs } from "../../support/services.js";
import { once, openLab, SOLVE } from "../cli-agents/lab.js";

afterEach(() => vi.unstubAllEnvs());

/** Takes half the time of the example's own `install`, which own-agents.slow.ts runs. */
const QUICK_PIP = "python3 -m venv --without-pip .venv; python3 -m pip --python .venv install --no-compile -r *.txt";

describe.each([
  { name: "python", registry: "pypi", protocol: "responses", client: /^OpenAI\/Python /, install: QUICK_PIP },
  { name: "typescript", registry: "npm", protocol: "messages", client: /^Anthropic\/JS /, install: undefined },
] as const)("the $name example", ({ name, registry, protocol, client, install }) => {
  needs("bubblewrap");
  needs(registry);

  it("is refused before any trial if the endpoint lacks its protocol", async () => {
    const chatOnly = await startProtocolEndpoint(once(SOLVE), { only: ["chat"] });
    onTestFinished(() => chatOnly.close());
    const { run } = await openLab(once(SOLVE));
    const error = await run({ harness: [resolve("examples/agents", name)], baseUrl: chatOnly.url }).catch((e) => e);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(new RegExp(`HTTP 404.*speaks \\S+ ${protocol}`, "i"));
  });

  it("installs its provider's SDK, and solves a task with it through the gateway", async () => {
    vi.stubEnv("HARNESS_LAB_CACHE", tempFolder());
    const agent = resolve("examples/agents", name);
    const { run, query, endpoint } = await openLab(once(`${SOLVE}; cat answer.txt`), {
      harness: { extends: agent, agent: { install } },
    });
    // The task has no network, so only `install` uses this one.
    await run({ sandbox: "bubblewrap", network: "host" });
    expect(await query("SELECT passed, stop_reason, steps, error FROM trials")).toEqual([
      { passed: true, stop_reason: "done", steps: 2, error: null },
    ]);
    const last = endpoint.turns.at(-1);
    expect(last).toMatchObject({
      protocol,
      headers: { "user-agent": expect.stringMatching(client) },
      toolResults: ["42\n\nExit code: 0"],
    });
    expect(JSON.stringify(last.body)).toContain(readFileSync(`${agent}/prompt.md`, "utf8").trim());
  });
});
