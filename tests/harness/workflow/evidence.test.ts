import { expect, it } from "vitest";
import { NO_REAL_CHANGE } from "../../../harness/workflow/checks/real-change.js";
import { findingsOf } from "../../../harness/workflow/items/progress.js";
import type { Scripted } from "../../support/endpoint.js";
import { BARE_PLAN, CHECK, lenientReview, plan, step } from "./reviewed-script.js";
import { answer, byRole, lastText, openStudio, type StudioSetup, shell } from "./studio.js";

const DONE = { text: "Done." };
const WRITE = shell("echo 42 > answer.txt");
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

async function run(worker: Scripted[], workflow: object, setup: Partial<StudioSetup> = {}, planner: Scripted[] = []) {
  const harness = { workflow: { checks: { evidence: true }, ...workflow } };
  const studio = await openStudio(byRole({ worker, planner, reviewer: lenientReview }), { harness, ...setup });
  const ending = await studio.run();
  const findings = studio.facts.flatMap((fact) => (fact.kind === "judged" ? [findingsOf(fact.attempt)] : []));
  return { ...studio, ending, findings };
}

it("words a fault the same each time, so that it ends an item whose tree is unchanged", async () => {
  const testCommand = 'seq 99; echo "Error at 0x7f$RANDOM$RANDOM$RANDOM""000000 in 0.$RANDOM s"; seq 99; exit 3';
  const { ending, findings } = await run([WRITE], {}, { testCommand });
  expect(ending.why).toContain("same findings twice");
  expect(findings[0]?.[0]).toMatch(/must exit with 0.*\nError at 0x….*\[exit code 3\]/s);
});

it("counts no white space, state, document, report or file that validation wrote, but does count indentation", async () => {
  const files = { "a.js": "x=1\n", "a.py": "if x:\n  y\nz\n" };
  const idle =
    "printf ' x = 1 \\r\\n\\n' > a.js; mkdir -p docs/state; echo x | tee docs/state/a.md PLAN.harness-lab.md junit.xml; touch b";
  const worker = [shell(idle), DONE, DONE, shell("printf 'if x:\\n  y\\n  z\\n' > a.py")];
  const planner = [plan(step({ validation: ["cat a.py > out.txt"] }))];
  const { findings } = await run(worker, { agenda: BARE_PLAN }, { files }, planner);
  expect(findings).toEqual([[NO_REAL_CHANGE], [NO_REAL_CHANGE], []]);
});

it("holds a command to its own exit code, and to the cap on time-outs", async () => {
  const validation = [
    { command: "grep 7 answer.txt", exitCode: 1 },
    { command: "sleep 60; test -f a", timeoutSeconds: 100 },
  ];
  const workflow = { agenda: BARE_PLAN, attempts: 1, checks: { evidence: { maxTimeoutSeconds: 0.5 } } };
  const { findings } = await run([WRITE], workflow, {}, [plan(step({ validation }))]);
  expect(findings).toEqual([["`sleep 60; test -f a` timed out after 0.5 s. It must end by itself."]]);
});

it("asks the worker for commands where there are none, and takes no answer for no validation", async () => {
  const naming = (command: string) => [DONE, { text: "I have looked." }, answer({ commands: [command] })];
  const worker = [WRITE, ...naming("true"), ...naming(CHECK)];
  const { findings, ending } = await run(worker, { roles: { worker: { repairs: 0 } } });
  expect(findings).toEqual([[expect.stringContaining("There is no validation")], []]);
  expect(ending.ending).toBe("done");
});

it("asks for no commands while nothing has changed", async () => {
  const { findings, requestsOf } = await run([], {});
  expect(findings).toEqual([[NO_REAL_CHANGE], [NO_REAL_CHANGE]]);
  expect(requestsOf("worker")).toHaveLength(2);
});

it("shows the reviewer bounded output, git status, the diff, reports and real pictures", async () => {
  const junit = '<testsuite time="1.5"><testcase name="a"/><testcase name="b"><failure/></testcase></testsuite>';
  const commands = [`seq 50000; base64 -d <<< ${PIXEL} > shot.png; echo no > bad.png; echo '${junit}' > out.xml`];
  const checks = { evidence: { commands }, reviewer: true };
  const studio = await run([shell("git init -q; echo 42 > answer.txt")], { checks });
  const [request] = studio.requestsOf("reviewer");
  const text = request ? lastText(request) : "";
  for (const piece of ["50000\n[exit code 0]", "?? answer.txt", "+42", '<testsuite>\n<testcase name="b">'])
    expect(text).toContain(piece);
  expect(text.length).toBeLessThan(12_000);
  expect(JSON.stringify(request).match(/data:image[^"]*/g)).toEqual([`data:image/png;base64,${PIXEL}`]);
});
