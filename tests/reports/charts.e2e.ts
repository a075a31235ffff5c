import { execFileSync } from "node:child_process";
import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, beforeEach, expect, it, onTestFinished } from "vitest";
import { runBenchmark } from "../../reports/answers.js";
import { chartSvg } from "../../reports/charts/svg.js";
import type { Report } from "../../reports/report.js";
import { needs } from "../support/services.js";
import { extremes, gallery, NAMINGS } from "./gallery.js";
import { layoutFaults } from "./text-boxes.js";

let browser: Browser;
let page: Page;

needs("chromium");
beforeEach(async () => {
  browser ??= await chromium.launch({ executablePath: execFileSync("which", ["chromium"]).toString().trim() });
  page ??= await browser.newPage();
});
afterAll(() => browser?.close());

async function faultsOf(reports: Record<string, Report>): Promise<string[]> {
  const faults: string[] = [];
  for (const [name, { blocks }] of Object.entries(reports)) {
    expect(blocks[0].kind, name).toBe("chart");
    for (const block of blocks) {
      if (block.kind !== "chart") continue;
      for (const fault of await layoutFaults(page, await chartSvg(block.spec)))
        faults.push(`${name}/${block.name} ${fault}`);
    }
  }
  return faults;
}

it("can tell clipped and overlapping text", async () => {
  const svg = '<svg width="60" height="30"><text y="20">one</text><text x="9" y="20">and a longer one</text></svg>';
  expect(await layoutFaults(page, svg)).toEqual(["overlap: one | and a longer one", "clipped: and a longer one"]);
});

it.each(Object.keys(NAMINGS))("clips and overlaps no label with %s names", async (naming) => {
  expect(await faultsOf(gallery(NAMINGS[naming]))).toEqual([]);
});

it("clips and overlaps no label with 75 arms, one task or nothing graded", async () => {
  expect(await faultsOf(extremes())).toEqual([]);
});

it("writes an opaque PNG at twice the size beside each SVG, in the same folder, and leaves no stale one", async () => {
  const store = await mkdtemp(join(tmpdir(), "png-"));
  onTestFinished(() => rm(store, { recursive: true }));
  const from = join(store, "results.csv");
  await writeFile(from, "task,harness,passed\nt1,a,1\nt2,a,0\n");
  const { reportPath } = await runBenchmark({ from, store, png: true });
  const folder = dirname(reportPath);
  expect((await readdir(folder)).sort()).toEqual([
    "pass-rate.png",
    "pass-rate.svg",
    "report.md",
    "tasks.png",
    "tasks.svg",
  ]);
  const width = Number(/width="(\d+)"/.exec(await readFile(join(folder, "tasks.svg"), "utf8"))?.[1]);
  await page.setContent(`<img src="data:image/png;base64,${await readFile(join(folder, "tasks.png"), "base64")}">`);
  const seen = await page.evaluate(`(() => {
    const image = document.images[0];
    const pen = new OffscreenCanvas(image.width, image.height).getContext("2d");
    pen.drawImage(image, 0, 0);
    const title = pen.getImageData(0, 0, image.width, 50).data;
    return { width: image.width, opaque: title.every((value, at) => at % 4 < 3 || value === 255), lettered: title.some((value) => value < 150) };
  })()`);
  expect(seen).toEqual({ width: 2 * width, opaque: true, lettered: true });
  expect((await runBenchmark({ from, store })).reportPath).toBe(reportPath);
  expect((await readdir(folder)).join()).not.toContain(".png");
});
