import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium, type Page } from "playwright-core";
import { describe, expect, it, onTestFinished } from "vitest";
import { dashboardHtml } from "../../../reports/dashboard/bundle.js";
import { queryKey } from "../../../reports/dashboard/routes.js";
import { align } from "../../../reports/dashboard/trajectory/align.js";
import { explain } from "../../../reports/dashboard/trajectory/explain.js";
import { finishEvent } from "../../../store/formats/trajectory.js";
import { viewStore } from "../../../store/store-view.js";
import { openLab, shell, stepOf } from "../../experiments/run/lab.js";
import { tempFolder, writeFiles } from "../../support/files.js";
import { needs } from "../../support/services.js";
import { called, checked, PNG, pageOf, ran, said, told } from "./trajectory-trials.js";

const sentence = (a, b) => explain(a, b, align(a, b));

describe("the siblings of a real forked run", () => {
  it("part at the stored fork_step, and the sentence names the cause", async () => {
    const script = (request) => {
      if (!request.tools) return { text: "A summary." };
      const calls = [shell("seq 300"), { calls: [{ name: "write_file", arguments: { path: "a", content: "1" } }] }];
      return { text: "Next. ".repeat(200), ...calls[stepOf(request) - 1] };
    };
    const lab = await openLab(script, 1);
    const changes = {
      prompt: { prompt: "p.md" },
      tools: { tools: { search_code: false } },
      capped: { middleware: { "output-cap": { chars: 200 } } },
      short: { limits: { steps: 2 } },
      compacting: { middleware: { compaction: { contextWindow: 1200, keepTurns: 1 } } },
    };
    for (const [name, change] of Object.entries(changes)) {
      writeFiles(lab.folder, { [`${name}/harness.json`]: { extends: "baseline", ...change }, [`${name}/p.md`]: "Hi." });
    }
    const shipped = ["baseline", "loop-breaker", "check-before-finish", "test-after-edit", "text-protocol"];
    await lab.run({ harness: [...shipped, ...Object.keys(changes).map((name) => join(lab.folder, name))] });

    const store = viewStore(lab.options.store);
    const { rows, trials } = await store.run(lab.options.name);
    const details = await store.details(lab.options.name, trials);
    const siblings = rows.map(({ harness }) => ({ trial: harness, label: harness }));
    const pages = rows.map((row, at) => pageOf(row.harness, [], { ...details.get(trials[at]), row, siblings }));
    for (const page of pages) {
      const steps = pages.filter((other) => other !== page).map((other) => align(page, other).fork?.step ?? null);
      expect([page.trial, steps.includes(null) ? null : Math.max(...steps)]).toEqual([page.trial, page.forkStep]);
    }
    const baseline = pages.find(({ trial }) => trial === "baseline");
    const others = pages.filter((page) => page !== baseline);
    expect(Object.fromEntries(others.map((page) => [page.trial, sentence(baseline, page)]))).toEqual({
      "loop-breaker": "The change never altered what the model saw, so they share every step.",
      "check-before-finish":
        "After step 3, baseline finished, but check-before-finish ran its check, which failed, and sent the model back to work.",
      "test-after-edit":
        "At step 2, test-after-edit ran its check, which failed, and the model was shown a different result of write_file.",
      "text-protocol": expect.stringMatching(/^At step 1, .* not recorded: the tools/),
      tools: expect.stringMatching(/^At step 1, .* not recorded: the tools/),
      prompt: "Their system prompts differ, so they part before the first step.",
      capped: "At step 1, the model was shown a different result of terminal in each.",
      short: "After step 2, short reached its step limit, and baseline went on.",
      compacting: expect.stringMatching(/compacting made a request on the side/),
    });
  });
});

const HOSTILE = '</script><script>window.pwned=1</script><img src=x onerror="window.pwned=1"> **bold** [a](b)';

/** A thousand steps. The two share 500, and then b is shown a check's output. */
function longTrial(trial: string) {
  const steps = Array.from({ length: 1000 }, (_, at) => {
    const step = at + 1;
    const reply = said(`Reply ${step}.`, { shared: trial === "b" && step <= 500 });
    const lines = Array.from({ length: 40 }, (_, line) =>
      step === 502 && line === 20 ? "needle (x)" : `line ${line}`,
    );
    const image = { text: "", images: [{ type: "image", mediaType: "image/png", base64: PNG }] };
    const events = [reply, ran(`try ${step}`, lines.join("\n"), step === 900 ? 1 : 0)];
    if (step === 500 && trial === "b") events.push(checked("lint", false), ran("save", "Saved with 2 warnings"));
    else if (step === 500) events.push(ran("save", "Saved with no warnings"));
    if (step === 501) events.push(ran(HOSTILE, `\x1b[31m${HOSTILE}`), called("view_image", {}, image));
    return events.map((event) => ({ ...event, role: step === 800 ? "reviewer" : "agent" }));
  });
  const events = [told("The task."), ...steps.flat(), finishEvent("done", true)];
  return pageOf(trial, events, { row: { path: trial }, graderOutput: `Graded ${trial}.` });
}

async function openFile(): Promise<{ page: Page; url: string; errors: string[] }> {
  const pages = [longTrial("a"), longTrial("b"), pageOf("c", [])];
  const replies = pages.map((page) => [queryKey({ view: "trial", run: "run", trial: page.trial }), { page }]);
  const file = join(tempFolder(), "dashboard.html");
  writeFileSync(file, (await dashboardHtml(Object.fromEntries(replies))).html);
  const browser = await chromium.launch({ executablePath: execFileSync("which", ["chromium"]).toString().trim() });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const errors: string[] = [];
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(error.message));
  return { page, url: `${pathToFileURL(file)}#view=trial&run=run`, errors };
}

describe("the trajectory view", () => {
  needs("chromium");

  it("opens two long siblings at their fork, and lets the reader move, search and filter", async () => {
    const { page, url, errors } = await openFile();
    const soon = <Value>(read: () => Promise<Value>) => expect.poll(read, { timeout: 15_000 });
    const steps = () => page.$$eval(".tj-row", (rows) => rows.map((row) => Number(row.dataset.step)));
    const inSight = (selector: string) =>
      page.$eval(
        selector,
        (element) => element.getBoundingClientRect().top >= 0 && element.getBoundingClientRect().top < innerHeight,
      );
    const current = () => page.locator(".tj-row[aria-current]").first().getAttribute("data-step");

    await page.goto(`${url}&trial=a`);
    await page.getByRole("navigation", { name: "Siblings" }).getByRole("link").first().click();
    expect(await page.getByRole("region", { name: "Fork after 500 shared steps" }).innerText()).toContain(
      "At step 500, b ran the check lint, which failed, and the model was shown a different result of terminal.",
    );
    await soon(() => inSight(".tj-fork")).toBe(true);
    expect(await page.locator(".tj-changed-word").allInnerTexts()).toEqual(["no", "2"]);
    expect((await steps()).slice(0, 3)).toEqual([500, 500, 501]);
    expect((await steps()).length).toBeLessThan(100);

    const hostile = page.locator('[data-step="501"]');
    expect((await hostile.innerText()).split(HOSTILE)).toHaveLength(5);
    expect(await hostile.locator("img").evaluateAll((images) => images.map((image) => image.src))).toEqual(
      Array(2).fill(`data:image/png;base64,${PNG}`),
    );
    expect(await page.evaluate("window.pwned")).toBeUndefined();

    const folded = page.locator('[data-step="502"] .tj-side-0');
    expect(await folded.innerText()).not.toContain("needle");
    await folded.getByRole("button", { name: "32 more lines" }).click();
    expect(await folded.innerText()).toContain("needle");

    await page.goto(`${url}&trial=a&beside=b&step=700`);
    await soon(() => inSight('[data-step="700"]')).toBe(true);
    for (const key of "jjjk") await page.keyboard.press(key);
    await soon(current).toBe("702");
    expect(page.url()).toContain("step=702");
    await page.keyboard.press("f");
    await soon(() => inSight(".tj-fork")).toBe(true);
    await page.getByRole("button", { name: "Show the prompt and 499 more shared steps" }).click();
    await soon(async () => (await steps())[0]).toBe(0);

    await page.getByRole("searchbox").pressSequentially("NEEDLE (");
    await soon(steps).toEqual([502]);
    expect(await page.locator("mark").allInnerTexts()).toEqual(["needle (", "needle ("]);
    await page.getByRole("searchbox").clear();
    for (const [name, found] of Object.entries({ Errors: [500, 900], Checks: [500] })) {
      await page.getByRole("button", { name }).click();
      await soon(steps).toEqual(found);
    }
    await page.getByRole("button", { name: "Checks" }).click();
    await page.getByRole("combobox", { name: "Role" }).selectOption("reviewer");
    await soon(steps).toEqual([800]);

    await page.setViewportSize({ width: 390, height: 800 });
    await page.goto(`${url}&trial=b&beside=a&step=99999`);
    await soon(current).toBe("1000");
    expect(await page.locator('[data-step="1000"] .tj-whose:visible').allInnerTexts()).toEqual(["b", "a"]);
    expect(await page.locator(".tj-grading .tj-output").allInnerTexts()).toEqual(["Graded b.", "Graded a."]);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(390);

    await page.goto(`${url}&trial=a`);
    for (const step of [38, 58]) await page.locator(`[data-step="${step}"]`).evaluate((row) => row.scrollIntoView());
    const top = () => page.locator('[data-step="58"]').evaluate((row) => Math.round(row.getBoundingClientRect().top));
    await page.locator('[data-step="57"]').getByRole("button", { name: "32 more lines" }).click();
    const before = await top();
    await page.goto(`${url}&trial=c`);
    await page.getByText("No steps are stored for c.").waitFor();
    await page.goBack();
    await soon(top).toBe(before);

    await page.goto(`${url}&trial=a&beside=c`);
    await page.getByText("No steps are stored for c.").waitFor();
    expect(errors).toEqual([]);
  });
});
