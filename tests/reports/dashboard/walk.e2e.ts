import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Browser, Page } from "playwright-core";
import { afterAll, describe, expect, it, onTestFinished } from "vitest";
import { compare, importResults, serveDashboard, writeDashboard } from "../../../index.js";
import { tempFolder, writeFiles } from "../../support/files.js";
import { needs } from "../../support/services.js";
import { expectSound, focused, launch, shows, TIMEOUT, tabTo, visit } from "./browser.js";
import { fillStore, HOSTILE_NAME, openProject } from "./store.js";

const SCRIPT = "<script>window.pwned=1</script>";
const endings: (() => unknown)[] = [];
let opened: Promise<{ browser: Browser; store: string; url: string }> | undefined;

/** Made by the first test that runs, so that nothing is where Chromium is absent. */
function shared() {
  opened ??= (async () => {
    const store = tempFolder((remove) => void endings.push(remove as () => void));
    const [browser] = await Promise.all([launch(), fillStore(store, ["table", "comparison", "candidates"])]);
    const { url, close } = await serveDashboard({ store, port: 0 });
    endings.unshift(() => browser.close(), close);
    return { browser, store, url };
  })();
  return opened;
}

async function open(fragment = "", width = 1440) {
  const { browser, url } = await shared();
  return visit(browser, url, fragment, width);
}

async function serve(store: string) {
  const dashboard = await serveDashboard({ store, port: 0 });
  onTestFinished(dashboard.close);
  return dashboard;
}

const click = (page: Page, name: string | RegExp) => page.getByRole("link", { name, exact: true }).first().click();
const tasksOf = (page: Page) =>
  expect.poll(() => page.locator(".grid tbody th > :first-child").allTextContents(), TIMEOUT);

async function expectFork(page: Page, task: string): Promise<void> {
  const fork = page.getByRole("heading", { name: /^Fork after 3 shared steps/ });
  await fork.waitFor();
  expect(await page.locator("h1").innerText()).toBe(task);
  await page.keyboard.press("f");
  await expect
    .poll(() => fork.evaluate((node) => node.getBoundingClientRect().bottom < innerHeight), TIMEOUT)
    .toBe(true);
  await shows(page, "The check failed, so I will change the answer.");
  expect(await page.locator("main").innerText()).not.toContain("I will read the notes first.");
  await expectSound(page);
}

async function clickToFork(page: Page): Promise<void> {
  await click(page, "comparison");
  await shows(page, "It is inconclusive whether checked differs from plain");
  await click(page, /^retry-queue/);
  await expectFork(page, "retry-queue");
}

describe("the dashboard in Chromium", () => {
  needs("chromium");
  afterAll(async () => {
    for (const end of endings) await end();
  });

  describe.each([1440, 390])("at %i pixels", (width) => {
    it("leads from the overview to a fork, by mouse", async () => {
      const { page, faults } = await open("", width);
      await clickToFork(page);
      expect(faults).toEqual([]);
    });

    it("leads there by keyboard, and back to the same cell", async () => {
      const { page, faults } = await open("", width);
      await shows(page, "comparison");
      await tabTo(page, /^Skip to the content$/);
      await page.keyboard.press("Enter");
      await page.keyboard.press("/");
      await page.keyboard.type("compar");
      await tabTo(page, /^comparison$/);
      await page.keyboard.press("Enter");
      await shows(page, "Leaderboard");
      await page.keyboard.press("2");
      await shows(page, "6 tasks × 2 arms");
      await tabTo(page, /^cache-keys, plain/);
      for (const key of ["ArrowDown", "ArrowDown", "ArrowRight"]) await page.keyboard.press(key);
      const cell = "merge-ranges, checked, repeat 1: passed; the control failed";
      expect(await focused(page)).toBe(cell);
      await page.keyboard.press("Enter");
      await expectFork(page, "merge-ranges");
      await page.goBack();
      await expect.poll(() => focused(page), TIMEOUT).toBe(cell);
      await page.keyboard.press("?");
      await shows(page, "Move in the grid");
      expect(faults).toEqual([]);
    });

    it("shows every view, with hostile text as text", async () => {
      const { page, faults } = await open("", width);
      const views = {
        "view=runs": "imported",
        "view=leaderboard&run=table": `${HOSTILE_NAME} on large`,
        "view=grid&run=table": "<b>task</b> | `0`",
        "view=compare&run=table": "Comparison:",
        "view=attribution&run=table": "Ablation:",
        "view=gate&run=comparison": "Suspects: passed before, fail now",
        "view=transfer&run=table": "Sweep:",
        "view=patterns&run=comparison": "false-claim",
        "view=candidates": `+${SCRIPT}`,
        "view=transfer&run=comparison": "Transfer does not apply to this run",
        "view=grid&run=a%E2%80%AEb": "a‹U+202E›b",
        "view=nothing": "There is no such page",
        "view=grid&run=comparison&search=escape": "1 of 6 tasks",
      };
      for (const [fragment, text] of Object.entries(views)) {
        await page.evaluate((hash) => location.assign(`#${hash}`), fragment);
        await shows(page, text);
        await expectSound(page);
      }
      await click(page, /^escape-html, plain/);
      await shows(page, SCRIPT);
      await shows(page, "**bold** [link](javascript:");
      await expectSound(page);
      expect(faults).toEqual([]);
    });
  });

  it("shows a failed trial's tests and both diffs before the steps, and finds them", async () => {
    const { page, faults } = await open("#view=grid&run=comparison");
    await click(page, /^retry-queue, checked/);
    await shows(page, "1 of 2 tests failed");
    expect(await page.getByLabel("Failed tests").allInnerTexts()).toEqual(["the answer is 42"]);
    expect(await page.locator(".tj-change [data-kind=added]").allTextContents()).toEqual(["+42\n", "+43\n"]);
    const topOf = async (selector: string) => (await page.locator(selector).first().boundingBox())?.y ?? Number.NaN;
    const tops = [await topOf(".tj-arms"), await topOf(".tj-tests"), await topOf(".patch"), await topOf(".tj-row")];
    expect([0, ...tops]).toEqual([0, ...tops].sort((a, b) => a - b));

    const marks = () => expect.poll(() => page.locator("mark").allTextContents(), TIMEOUT);
    await page.getByRole("searchbox").fill("exists not ok 2");
    await marks().toEqual(["exists\nnot ok 2"]);
    expect(await page.locator("main").innerText()).not.toContain("No step matches");
    await page.getByRole("searchbox").fill("Notes The answer is");
    await marks().toEqual(["Notes\nThe answer is"]);
    expect(faults).toEqual([]);
  });

  it("keeps filters in the link, and the theme over a reload", async () => {
    const { page } = await open("#view=grid&run=comparison");
    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.getByLabel("Show").selectOption("differ");
    await tasksOf(page).toEqual(["merge-ranges", "parse-dates", "retry-queue"]);
    await page.getByLabel("Category").selectOption("logic");
    await page.getByRole("button", { name: "Copy link" }).click();
    await shows(page, "Copied");
    expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(/show=differ&category=logic/);
    await page.getByLabel("Switch light and dark").click();
    await page.reload();
    await tasksOf(page).toEqual(["parse-dates", "retry-queue"]);
    expect(await background()).not.toBe(light);
    await page.goBack();
    await tasksOf(page).toHaveLength(3);
  });

  it("draws only a part of a large grid, and lets the keys reach its far corner", async () => {
    const store = tempFolder();
    const lines = Array.from(
      { length: 60 * 40 },
      (_, at) => `task-${100 + (at % 60)},arm-${100 + Math.floor(at / 60)},1`,
    );
    writeFiles(store, { "wide.csv": `task,harness,passed\n${lines.join("\n")}\n` });
    await importResults(join(store, "wide.csv"), { store, name: "wide" });
    const { page } = await visit((await shared()).browser, (await serve(store)).url, "#view=grid&run=wide");
    await page.locator(".grid a").first().focus();
    for (const key of ["End", ...Array(6).fill("PageDown")]) await page.keyboard.press(key);
    expect(await focused(page)).toMatch(/^task-159, arm-139/);
    await shows(page, "task-150");
    expect(await page.locator(".grid a").count()).toBeLessThan(lines.length / 3);
    const grid = await page.locator(".grid").boundingBox();
    expect((await page.locator("thead").boundingBox())?.y).toBeCloseTo((grid?.y ?? 0) + 1, 0);
    expect((await page.locator("tbody th").last().boundingBox())?.x).toBeCloseTo((grid?.x ?? 0) + 1, 0);
  });

  it("shows how to start, follows a run without taking the focus, and says when the server is gone", async () => {
    const store = join(tempFolder(), "store");
    const dashboard = await serve(store);
    const { page, faults } = await visit((await shared()).browser, dashboard.url);
    await shows(page, "No runs yet");
    await shows(page, `compare --control baseline --treatment check-before-finish --store '${store}'`);

    let release = () => {};
    const held = new Promise<void>((resolve) => {
      release = resolve;
    });
    const project = await openProject(store, (request) =>
      /merge-ranges.*Now the answer/.test(JSON.stringify(request)) ? held : undefined,
    );
    onTestFinished(project.close);
    onTestFinished(() => release());
    const running = compare({
      ...project.options,
      taskName: ["parse-dates", "merge-ranges"],
      concurrency: 4,
      name: "live",
    });
    await shows(page, "2 of 4");
    await click(page, "live");
    await shows(page, "1 trial running");
    await expect.poll(() => page.locator(".running").innerText(), TIMEOUT).toMatch(/merge-ranges, .*\s2 steps/);
    await click(page, /^merge-ranges, /);
    await shows(page, "Now the answer.");
    expect(await page.locator(".tj-arms").innerText()).toContain("Running");
    await click(page, "Grid");
    await page.getByRole("link", { name: /^parse-dates, checked/ }).focus();
    release();
    await running;
    await shows(page, "4 trials");
    await shows(page, "2 tasks × 2 arms");
    expect(await focused(page)).toMatch(/^parse-dates, checked/);
    await page.keyboard.press("ArrowLeft");
    expect(await focused(page)).toMatch(/^parse-dates, plain/);
    expect(faults).toEqual([]);

    await dashboard.close();
    await shows(page, "The server does not answer");
    await tasksOf(page).toEqual(["merge-ranges", "parse-dates"]);
  });

  it("works as a single file, with no server", async () => {
    const { browser, store } = await shared();
    const { out } = await writeDashboard({ store, from: ["comparison"], out: join(tempFolder(), "lab.html") });
    const { page, faults } = await visit(browser, pathToFileURL(out).href, "", 390);
    await page.context().setOffline(true);
    await clickToFork(page);
    await click(page, "Grid");
    await click(page, /^escape-html, plain/);
    await shows(page, `+${SCRIPT}`);
    expect(await page.locator(".tj-grading").innerText()).toContain(SCRIPT);
    await expectSound(page);

    await click(page, "comparison");
    await page.getByLabel("Metric").selectOption("tokens");
    await expect.poll(() => page.locator(".answer h2").innerText(), TIMEOUT).toContain("tokens");
    await click(page, "Gate");
    await shows(page, '"tokens" is not among the choices here');
    await click(page, "Comparison");
    await expect.poll(() => page.url(), TIMEOUT).toMatch(/view=compare.*metric=tokens.*control=plain/);
    await page.reload();
    await expect.poll(() => page.locator(".answer h2").innerText(), TIMEOUT).toContain("tokens");
    await page.getByLabel("Control").selectOption("checked");
    await shows(page, "Comparison: plain against checked");
    await page.getByLabel("Scope").selectOption("these-tasks");
    await shows(page, "This file does not hold that page");
    expect(await page.getByLabel("Metric").inputValue()).toBe("tokens");
    expect(faults).toEqual([]);
  });
});
