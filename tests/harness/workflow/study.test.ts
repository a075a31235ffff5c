import { expect, it } from "vitest";
import { BARE_PLAN, plan, step } from "./reviewed-script.js";
import { byRole, openStudio, shell } from "./studio.js";

it("takes no turn that broke off for a study's report", async () => {
  const workflow = { agenda: BARE_PLAN, checks: { evidence: true }, roles: { implementer: { steps: 1 } } };
  const planner = [plan(step({ kind: "study", files: [], validation: [] }), step())];
  const worker = [shell("ls"), { text: "The folder is empty." }, shell("echo 42 >answer.txt")];
  const studio = await openStudio(byRole({ planner, worker }), { harness: { workflow } });
  expect(await studio.run()).toMatchObject({ ending: "done" });
  expect(studio.commits[0]).toMatchObject({ attempts: 2, report: "The folder is empty." });
});
