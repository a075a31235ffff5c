/**
 * Makes the README's pictures in docs/images/: the chart of a real comparison, and the dashboard at one of its forks.
 *
 *   npx tsx scripts/measure/readme-pictures.ts [--store DIR --from RUN]
 *
 * Without --from it first runs the comparison of `npm start`, offline. It needs chromium.
 */
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { parseArgs } from "node:util";
import { chromium } from "playwright-core";
import { demoOptions } from "../../experiments/questions/demo.js";
import { createRedactor } from "../../experiments/results/redact.js";
import { readSource } from "../../experiments/results/source.js";
import { compare, InputError, serveDashboard } from "../../index.js";
import { packagePath } from "../../lib/package-files.js";
import type { Reply, ReportPage } from "../../reports/dashboard/pages.js";
import { linkTo, queryKey } from "../../reports/dashboard/routes.js";

const IMAGES = packagePath("docs", "images");
const VIEWPORT = { width: 1280, height: 962 };

function findChromium(): string {
  const path = (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  if (!path) throw new InputError("The screenshot needs chromium on the PATH.");
  return path;
}

async function comparisonOf(url: string, run: string): Promise<ReportPage> {
  const reply = (await (await fetch(`${url}api?${queryKey({ view: "compare", run })}`)).json()) as Reply<ReportPage>;
  if ("problem" in reply) throw new InputError(reply.problem);
  return reply.page;
}

async function screenshot(executablePath: string, link: string, store: string): Promise<Buffer> {
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage({ viewport: VIEWPORT, colorScheme: "light" });
    await page.goto(link);
    await page.getByRole("heading", { name: /^Fork/ }).scrollIntoViewIfNeeded();
    const text = await page.locator("body").innerText();
    if (createRedactor({ store }).text(text) !== text)
      throw new InputError("The fork shows a local path or a likely secret. Run the comparison in a sandbox.");
    return await page.screenshot({ animations: "disabled" });
  } finally {
    await browser.close();
  }
}

async function draw(executablePath: string, store: string, run: string): Promise<void> {
  const { rows } = await readSource(run, { store });
  if (rows.some(({ model }) => model !== "builtin")) throw new InputError("The pictures show a run on builtin only.");
  const { url, close } = await serveDashboard({ store, port: 0 });
  try {
    const { answer, blocks, findings } = await comparisonOf(url, run);
    const chart = blocks.find((block) => block.kind === "chart");
    const drillDowns = findings.flatMap((group) => group.leads);
    const drillDown = drillDowns.find(({ tone }) => tone === "good") ?? drillDowns[0];
    if (!chart || !drillDown) throw new InputError(`The change never acted in "${run}", so it has no fork to show.`);
    const picture = await screenshot(executablePath, url + linkTo(drillDown.to), store);
    mkdirSync(IMAGES, { recursive: true });
    writeFileSync(join(IMAGES, "comparison.svg"), chart.svg);
    writeFileSync(join(IMAGES, "fork.png"), picture);
    console.log(`comparison.svg: ${answer}\nfork.png: ${drillDown.label}, ${drillDown.detail}`);
  } finally {
    await close();
  }
}

const { values } = parseArgs({ options: { store: { type: "string" }, from: { type: "string" } } });
const scratch = mkdtempSync(join(tmpdir(), "readme-pictures-"));
try {
  const executablePath = findChromium();
  const { from, store = from ? ".harness-lab" : scratch } = values;
  const run = from ?? "first-comparison";
  if (!from) await compare(demoOptions({ store, name: run }));
  await draw(executablePath, store, run);
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
