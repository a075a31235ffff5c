import { expect, it } from "vitest";
import { planSchema, planSettings, protectedPlaces } from "../../../harness/workflow/agendas/plan-draft.js";
import { commandProblem } from "../../../harness/workflow/items/validation.js";
import { jsonSchemaOf } from "../../../harness/workflow/roles/answer-schema.js";
import { BARE_PLAN, CHECK, plan, step } from "./reviewed-script.js";
import { allText, byRole, lastText, openStudio, shell } from "./studio.js";

it.each([
  ...["npm run dev", "cd web && python3 -m http.server 8000", "tail -n 5 -f log", "npx jest --watch", "tsc -w"],
  ...["PORT=1 uv run uvicorn app:app", "python manage.py runserver", "node server.js &", "node s.js & sleep 1"],
  ...["true", "echo 'tests pass'", "ls -la", "exit 0", "# nothing", "pytest || true", "pytest || echo failed"],
  "touch made.py",
])("refuses the command %s", (command) => expect(commandProblem(command)).not.toBeNull());

it.each([
  ...["npm test", "grep -q 'npm run dev' README.md", "echo 1 2 | python3 add.py", "ls src/a.py", "npx vite build"],
  ...["python3 -m http.server & sleep 1; curl -f localhost:8000", "jest --watch=false", "uvicorn --version"],
  ...["test -f a || { echo no; exit 1; }", "tail -n 1 out-f | grep -x 3", "pytest tests/test_watch.py", "npm start"],
  ...['[ "$(./run)" = 3 ]', "python3 - <<EOF\nwatch = 1\nEOF", "! grep -r TODO src", "./cli --watch", "X=$(./run)"],
])("accepts the command %s", (command) => expect(commandProblem(command)).toBeNull());

it("asks for every key of a step, as strict servers demand", () => {
  const schema = JSON.stringify(jsonSchemaOf({ schema: planSchema(planSettings.parse({})) }));
  expect(schema).toContain('"required":["command","exitCode","timeoutSeconds"]');
  expect(schema).toContain('"required":["title","kind","objective","files","criteria","validation","dependsOn"]');
});

it("sends a faulty plan back, supplies the steps left out, and briefs a worker who has no history", async () => {
  const bad = plan(step({ dependsOn: [2], validation: ["npm run dev"] }), step({ validation: [] }));
  const good = plan(step({ validation: [{ command: CHECK, timeoutSeconds: 9999 }] }), step({ dependsOn: ["S1"] }));
  const script = byRole({ planner: [bad, good, good], worker: [{ text: "It is a shell project." }] });
  const studio = await openStudio(script, { harness: { workflow: { agenda: "plan" } }, testCommand: "make test" });
  expect(await studio.run()).toMatchObject({ ending: "done" });
  const [, repair, revision] = studio.requestsOf("planner").map(lastText);
  expect(repair).toMatch(
    /Step 1: it depends on step 2.*out of "dependsOn".*Step 1: `npm run dev` never ends.*Step 2: it has no valid/s,
  );
  expect(revision).toMatch(/Check your draft.*Some step must write tests/s);
  expect(studio.progress().plan).toMatchObject([
    { id: "S1", kind: "study", validation: [] },
    { id: "S2", validation: [{ command: CHECK, exitCode: 0, timeoutSeconds: 600 }] },
    { id: "S3", dependsOn: ["S2"] },
    { title: "Test the work", dependsOn: ["S2", "S3"], validation: [{ command: "make test" }] },
    { title: "Document the work" },
  ]);
  expect(studio.requestsOf("worker").map(allText)[1]).toMatch(/Write 42 to.*It is a shell project.*S2\.1: It holds/s);
  expect(studio.documents.get("PLAN.md")?.match(/Status: accepted/g)).toHaveLength(5);
});

it("ignores a step's dependency on itself or on no step, and its repeated criteria", async () => {
  const planner = [
    plan(step({ dependsOn: [-1, 0, 1], criteria: ["It holds.", "It holds."] }), step({ dependsOn: [1, 2] })),
  ];
  const studio = await openStudio(byRole({ planner }), { harness: { workflow: { agenda: BARE_PLAN } } });
  await studio.run();
  expect(studio.progress().plan).toMatchObject([{ dependsOn: [], criteria: [{ id: "S1.1" }] }, { dependsOn: ["S1"] }]);
});

it("skips what depends on a failed step, does the rest, holds, and takes both again on resuming", async () => {
  const planner = [plan(step(), step({ dependsOn: [1] }), step({ dependsOn: [2] }), step())];
  const workflow = { agenda: { ...BARE_PLAN, planFile: "steps.md" }, memory: { history: true } };
  const studio = await openStudio(byRole({ planner, worker: [{ text: "I give up." }] }), { harness: { workflow } });
  const ending = await studio.run();
  expect(ending).toMatchObject({ ending: "hold", why: expect.stringMatching(/S1 failed.*S2 skipped.*S3 skipped/s) });
  expect(
    studio.documents
      .get("steps.md")
      ?.match(/(?<=Status: )\w+/g)
      ?.join(),
  ).toBe("failed,skipped,skipped,accepted");
  expect(studio.requestsOf("worker").map(lastText)[0]).not.toContain("The user's request");
  expect(await studio.resume()).toMatchObject({ ending: "done" });
  expect(studio.commits.map(({ item }) => item.id)).toEqual(["S4", "S1", "S2", "S3"]);
});

it("plans the rest anew when a person resumes with a note, so that a wrong command is no dead end", async () => {
  const first = plan(step(), step({ title: "Copy it", validation: ["test -f cpoy.txt"] }));
  const planner = [first, plan(step({ validation: ["test -f copy.txt"] }))];
  const worker = (_request, turn: number) =>
    turn % 2 ? { text: "Done." } : shell(turn ? `echo ${turn} > copy.txt` : "echo 42 > answer.txt");
  const workflow = { agenda: BARE_PLAN, checks: { evidence: true }, attempts: 1 };
  const studio = await openStudio(byRole({ planner, worker }), { harness: { workflow } });
  expect(await studio.run()).toMatchObject({ ending: "hold" });
  expect(await studio.resume("The file is copy.txt.")).toMatchObject({ ending: "done" });
  expect(lastText(studio.requestsOf("planner")[1])).toMatch(/Done: .*Not done: S2.*cpoy.*The file is copy.txt/s);
  expect(studio.commits.map(({ item }) => item.id)).toEqual(["S1", "S3"]);
  expect(studio.requestsOf("worker").map(allText).at(-1)).toContain("The file is copy.txt.");
});

it("goes on past a step that an earlier one did, but not past one that nobody did", async () => {
  const planner = [plan(step(), step(), step({ files: ["other.txt"], dependsOn: [2] }))];
  const workflow = { agenda: BARE_PLAN, checks: { evidence: true }, attempts: 1 };
  const studio = await openStudio(byRole({ planner, worker: [shell("echo 42 > answer.txt")] }), {
    harness: { workflow },
  });
  expect((await studio.run()).why).toMatch(/^The plan is not done:\n- S3 failed: No real change/);
  expect(studio.documents.get("PLAN.md")).toContain("Status: already done");
  const isProtected = (path: string) => path.startsWith("test/") || path === "src/key";
  const workspace = { sandbox: studio.sandbox, testCommand: null, isProtected };
  expect(protectedPlaces(["test/a", "test/b/c", "src/key", "src/a"], workspace)).toEqual(["test/", "src/key"]);
});
