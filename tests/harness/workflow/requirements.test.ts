import { expect, it } from "vitest";
import { progressOf } from "../../../harness/workflow/items/progress.js";
import { finalItem } from "../../../harness/workflow/items/status.js";
import { load } from "../work.js";
import { allText, answer, byRole, openStudio } from "./studio.js";

const draft = answer({ requirements: ["A file exists."] });
const revised = answer({ critique: "Vague.", requirements: ["It holds 42."], assumptions: ["In decimal."] });

it.each([false, true])("drafts, revises and publishes requirements (history: %s)", async (history) => {
  const workflow = { briefs: { requirements: { file: "docs/needs.md" } }, memory: { history } };
  const files = { "README.md": "An oracle." };
  const studio = await openStudio(byRole({ analyst: [draft, revised] }), { harness: { workflow }, files });
  expect(await studio.run()).toMatchObject({ ending: "done" });
  const [first, second] = studio.requestsOf("analyst").map(allText);
  expect(first).not.toContain("critique");
  expect(second).toContain('"required":["critique","requirements","assumptions"]');
  for (const piece of ["An oracle.", "A file exists."]) expect(second).toContain(piece);
  expect(second?.split("Write 42 to answer.txt.")).toHaveLength(2);
  expect(studio.documents.get("docs/needs.md")).toMatch(/- It holds 42\.\n\n## Assumptions\n\n- In decimal\./);
  expect(studio.commits[0]?.item.criteria).toEqual([{ id: "R1.1", text: "It holds 42." }]);
});

it("holds without a draft, and keeps a draft whose revision is unusable", async () => {
  const workflow = { briefs: { requirements: true }, roles: { analyst: { repairs: 0 } } };
  const studio = await openStudio(byRole({ analyst: [{ text: "?" }, draft, { text: "?" }] }), {
    harness: { workflow },
  });
  expect(await studio.run()).toMatchObject({ ending: "hold" });
  expect(await studio.resume()).toMatchObject({ ending: "done" });
  expect(studio.progress().briefs.requirements?.criteria).toEqual(["A file exists."]);
});

it("tells the analyst and the worker a note left before any item, and says that nothing was checked", async () => {
  const workflow = { briefs: { requirements: { rounds: 1 } }, roles: { analyst: { repairs: 0 } } };
  const studio = await openStudio(byRole({ analyst: [{ text: "?" }, draft] }), { harness: { workflow } });
  await studio.run();
  expect((await studio.resume("In hexadecimal.")).why).toMatch(/no check has judged.*No file was changed/);
  const told = studio.endpoint.requests.map((request) => allText(request).includes("In hexadecimal."));
  expect(told).toEqual([false, true, true]);
});

it("shows the final review what a person has added to the request", () => {
  const { objective } = finalItem("Write 42.", progressOf([{ kind: "resumed", note: "In hexadecimal." }]));
  expect(objective).toMatch(/Write 42\..*In hexadecimal\./s);
});

it.each(["../out.md", "/out.md", ".git/config", "docs/"])("refuses to publish to %s", async (file) => {
  const loading = async () => load({ workflow: { briefs: { requirements: { file } } } });
  await expect(loading).rejects.toThrow(/inside the project/);
});
