import { expect, it } from "vitest";
import type { Scripted } from "../../support/endpoint.js";
import { byRole, lastText, openStudio } from "./studio.js";

async function askAnalyst(reply: Scripted) {
  const workflow = { briefs: { requirements: { rounds: 1 } }, roles: { analyst: { repairs: 9 } } };
  const studio = await openStudio(byRole({ analyst: () => reply }), { harness: { workflow } });
  expect(await studio.run()).toMatchObject({ ending: "hold" });
  const requests = studio.requestsOf("analyst");
  const roles = requests.map(({ messages }) => messages.map(({ role }) => role).join(" "));
  return { roles, last: requests.map(lastText).at(-1) };
}

it("stops quoting a reply that came back unchanged, and never repeats a request that failed", async () => {
  const { roles, last } = await askAnalyst({ text: '{"requirements": []}' });
  expect(roles).toEqual(["system user", "system user assistant user", "system user"]);
  expect(last).toMatch(/Turn the request.*cannot be used:\n- requirements/s);
});

it("does not quote a reply that ran on to the output cap", async () => {
  const { roles, last } = await askAnalyst({ text: '{"requirements": ["A", "A", "A', finishReason: "length" });
  expect(roles).toEqual(["system user", "system user"]);
  expect(last).toContain("cut off");
});
