import { join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { afterAll, describe, expect, it, onTestFinished } from "vitest";
import { compare, evolve, gate, importResults, serveDashboard } from "../../../index.js";
import { openLab } from "../../experiments/run/lab.js";
import { tempFolder, writeFiles, writeTask } from "../../support/files.js";
import { needs } from "../../support/services.js";
import { launch, shows, TIMEOUT, visit } from "./browser.js";
import { openProject } from "./store.js";

let launched: Promise<Browser> | undefined;

async function open(store: string, fragment = "") {
  launched ??= launch();
  const { url, close } = await serveDashboard({ store, port: 0 });
  onTestFinished(close);
  return visit(await launched, url, fragment);
}

const click = (page: Page, name: string | RegExp) => page.getByRole("link", { name, exact: true }).first().click();
const soon = <Value>(read: () => Promise<Value>) => expect.poll(read, TIMEOUT);
const menusOf = (page: Page) =>
  soon(() => page.locator(".toolbar select").evaluateAll((all) => all.map((one) => (one as HTMLSelectElement).value)));

/** Adds arms, each as `harness,model,cost`, to the run "t". */
async function importArms(store: string, arms: string[]): Promise<void> {
  const lines = arms.flatMap((arm, at) => [1, 10, 2].map((task) => `t${task},${arm},${(at + task) % 2}\n`));
  const folder = writeFiles(tempFolder(), { "t.csv": `task,harness,model,cost_usd,passed\n${lines.join("")}` });
  await importResults(join(folder, "t.csv"), { store, name: "t" });
}

describe("the dashboard's answers", () => {
  needs("chromium");
  afterAll(async () => (await launched)?.close());

  it("lead from the list of runs to a rejecting gate's own page, with arms on different models", async () => {
    const store = tempFolder();
    const { options, close } = await openProject(store);
    onTestFinished(close);
    const arms = { control: `${options.treatment}@large`, treatment: `${options.treatment}@small`, model: undefined };
    const { report } = await gate({ ...options, ...arms, taskName: ["parse-dates", "split-bill"], name: "smaller" });
    const { page, faults } = await open(store);
    await soon(() =>
      page.locator("tr", { hasText: "against" }).locator(".run-answer .run-name > *").allInnerTexts(),
    ).toEqual(["gate", "checked@small against checked@large", "reject"]);
    await shows(page, report.answer);
    await click(page, "smaller");
    await soon(() => page.locator(".answer h2").innerText()).toBe(report.answer);
    await shows(page, "Suspects, run again");
    await click(page, /^parse-dates/);
    await soon(() => page.locator(".tj-change [data-kind=added]").allTextContents()).toEqual(["+42\n", "+41\n"]);
    await click(page, "Grid");
    await soon(() => page.locator(".grid a.differs").getAttribute("aria-label")).toBe(
      "parse-dates, checked on small, repeat 1: failed; the control passed",
    );
    expect(faults).toEqual([]);
  });

  it("start from the control that the run was last asked about", async () => {
    const store = tempFolder();
    const { options, close } = await openProject(store);
    onTestFinished(close);
    const run = { ...options, taskName: "parse-dates", name: "run" };
    await compare({ ...run, control: options.treatment, treatment: options.control });
    await compare(run);
    const { page } = await open(store, "#view=grid&run=run");
    await soon(() => page.locator(".grid a.differs").getAttribute("aria-label")).toBe(
      "parse-dates, checked, repeat 1: passed; the control failed",
    );
    await click(page, "Leaderboard");
    await shows(page, "Better with checked");
  });

  it("keep the user's choices across tabs, and name every choice in the link", async () => {
    const store = tempFolder();
    await importArms(store, ["a,m1,", "b,m1,1", "c,m1,2", "d,m1,"]);
    const { page, faults } = await open(store, "#view=compare&run=t");
    await menusOf(page).toEqual(["a", "(every other)", "passed", "similar-tasks"]);
    await soon(async () => page.url()).toMatch(/control=a.*model=m1/);
    const link = page.url();

    await page.getByLabel("Metric").selectOption("cost_usd");
    await shows(page, "Left out, with no cost_usd to compare with b's: a and d.");
    await page.getByLabel("Control").selectOption("c");
    await menusOf(page).toEqual(["c", "(every other)", "cost_usd", "similar-tasks"]);
    await page.getByLabel("Treatment").selectOption("b");
    await shows(page, "Comparison: b against c");
    await click(page, "Gate");
    await shows(page, "Gate: b against c");
    expect(await page.getByLabel("Scope").inputValue()).toBe("these-tasks");
    await click(page, "Grid");
    await soon(() => page.locator(".grid tbody th > :first-child").allTextContents()).toEqual(["t1", "t2", "t10"]);
    expect(await page.getByLabel("Control", { exact: true }).inputValue()).toBe("c");
    await click(page, "Comparison");
    await menusOf(page).toEqual(["c", "b", "cost_usd", "similar-tasks"]);
    await page.getByLabel("Control").selectOption("b");
    await shows(page, "Comparison: c against b");

    await page.getByLabel("Treatment").selectOption("d");
    await shows(page, "There is no answer");
    await page.reload();
    await menusOf(page).toEqual(["b", "d", "cost_usd", "similar-tasks"]);
    await page.goto(link.replace(/#.*/, "#view=gate&run=t&control=b&treatment=b"));
    await shows(page, "The control and the treatment are the same arm.");

    await importArms(store, ["v,m2,1", "w,m2,1", "x,m2,1", "y,m2,1", "z,m2,1"]);
    await page.goto(link);
    await page.reload();
    await menusOf(page).toEqual(["a", "(every other)", "m1", "passed", "similar-tasks"]);
    await page.getByLabel("Treatment").selectOption("c");
    await shows(page, "Comparison: c against a on m1");
    await page.getByLabel("Control").selectOption("b");
    await shows(page, "Comparison: c against b on m1");
    await page.goto(link.replace(/#.*/, "#view=compare&run=t"));
    await menusOf(page).toEqual(["v", "(every other)", "m2", "passed", "similar-tasks"]);
    expect(faults).toEqual([]);
  });

  it("call a candidate that evolve dropped rejected, and give the figures", async () => {
    const lab = await openLab(() => ({ text: "Done." }), 2);
    const toml = '[metadata]\nsplit = "holdout"\ntest_command = "grep -x 42 answer.txt"\n';
    for (const number of [1, 2, 3, 4, 5]) writeTask(join(lab.options.tasks, `unseen-${number}`), { "task.toml": toml });
    await evolve({ ...lab.options, harness: "baseline", rounds: 1, count: 1 });
    const { page } = await open(lab.options.store, "#view=candidates&status=rejected");
    await shows(page, "Dropped in round 1 of the campaign trial-run, as it was no better on average than baseline");
    await shows(page, "pass rate 0.0 points");
    expect(await page.locator("article .badge").first().innerText()).toBe("rejected");
  });
});
