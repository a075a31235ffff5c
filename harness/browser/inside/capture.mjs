// Runs in the sandbox: `node capture.mjs JOB.json FOLDER CHROMIUM [COMMAND]`. It writes the pictures and report.json.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { SiteFault, serve } from "./serve.mjs";
import { firstLine, visit } from "./visit.mjs";

/** @import { Browser, Page, PageScreenshotOptions } from "playwright-core" */
/** @import { PageReport, Report, View } from "../report.js" */

const [jobFile = "", folder = "", executablePath, command = ""] = process.argv.slice(2);
/** @type {import("../job.js").CaptureConfig} */
const job = JSON.parse(readFileSync(jobFile, "utf8"));

const MAX_IMAGE_BYTES = 1_000_000;
const MAX_PROBLEMS = 10;
/** The first flag is needed because Docker's /dev/shm is only 64 MB. The others make rendering deterministic. */
const FLAGS = [
  "--disable-dev-shm-usage",
  "--disable-gpu",
  "--disable-lcd-text",
  "--disable-partial-raster",
  "--disable-skia-runtime-opts",
  "--disable-smooth-scrolling",
  "--font-render-hinting=none",
];

let origin = "";
let port = 0;
/**
 * Removes the origin and a randomly chosen port from a text, so that it is the same in every run.
 * @param {string} text
 */
function withoutRunDetails(text) {
  let shown = origin ? text.replaceAll(origin, "") : text;
  if (port && !job.port) shown = shown.replace(new RegExp(`\\b${port}\\b`, "g"), "$PORT");
  return shown.toWellFormed();
}

/**
 * Saves a screenshot as PNG, which keeps text sharp, or as JPEG if the PNG is too large.
 * @param {Page} page
 * @param {string} name
 * @param {PageScreenshotOptions} area
 */
async function saveScreenshot(page, name, area) {
  /** @type {PageScreenshotOptions} */
  const options = { animations: "disabled", caret: "hide", scale: "css", ...area };
  let bytes = await page.screenshot(options);
  let file = `${name}.png`;
  for (const quality of [80, 40]) {
    if (bytes.length <= MAX_IMAGE_BYTES) break;
    bytes = await page.screenshot({ ...options, type: "jpeg", quality });
    file = `${name}.jpg`;
  }
  writeFileSync(join(folder, file), bytes);
  return file;
}

/**
 * Segments are cut from the whole page, unscrolled, so a fixed or sticky header shows once and covers nothing.
 * @param {Awaited<ReturnType<typeof visit>>} seen
 * @param {string} name
 * @param {number} width
 * @param {number} count
 */
async function saveSegments({ page, facts }, name, width, count) {
  const segments = [];
  for (let index = 0; index < count; index++) {
    const top = index * job.segmentHeight;
    const bottom = Math.min(facts.height, top + job.segmentHeight);
    const clip = { x: 0, y: top, width, height: bottom - top };
    segments.push({ top, bottom, file: await saveScreenshot(page, `${name}-${index + 1}`, { fullPage: true, clip }) });
  }
  return segments;
}

/** @param {Set<string>} found */
function listed(found) {
  const lines = [...new Set([...found].map((line) => withoutRunDetails(line).slice(0, 300).toWellFormed()))].sort();
  const more = lines.length - MAX_PROBLEMS;
  return more > 0 ? [...lines.slice(0, MAX_PROBLEMS), `and ${more} more`] : lines;
}

/**
 * @param {Browser} browser
 * @param {string} path
 * @param {number} number
 * @returns {Promise<PageReport>}
 */
async function capturePage(browser, path, number) {
  /** @type {import("./visit.mjs").Problems} */
  const problems = { consoleErrors: new Set(), pageErrors: new Set(), failedRequests: new Set(), dialogs: new Set() };
  /** @type {View[]} */
  const views = [];
  let segmentsLeft = job.maxSegments;
  let fitsPhones = true;
  for (const name of /** @type {const} */ (["desktop", "phone"])) {
    const viewport = job.viewports[name];
    const isPhone = name === "phone";
    // Only a mobile browser shrinks a page that lacks the meta tag. It would also hide overflow, by zooming out.
    const device = { viewport, hasTouch: isPhone, isMobile: isPhone && !fitsPhones };
    const maxHeight = job.maxSegments * job.segmentHeight * (isPhone ? 2 : 1);
    const seen = await visit(browser, origin + path, { device, problems, maxHeight, seconds: job.pageSeconds });
    if (!isPhone) fitsPhones = seen.fitsPhones;
    const needed = seen.facts.height > viewport.height ? Math.ceil(seen.facts.height / job.segmentHeight) : 0;
    const stem = `page${number}-${name}`;
    const file = await saveScreenshot(seen.page, stem, {});
    const segments = await saveSegments(
      seen,
      stem,
      viewport.width,
      device.isMobile ? 0 : Math.min(needed, segmentsLeft),
    );
    segmentsLeft -= segments.length;
    views.push({ name, ...seen.facts, file, segments });
    await seen.page.context().close();
  }
  return {
    path,
    fitsPhones,
    views,
    problems: {
      consoleErrors: listed(problems.consoleErrors),
      pageErrors: listed(problems.pageErrors),
      failedRequests: listed(problems.failedRequests),
      dialogs: listed(problems.dialogs),
    },
  };
}

/** @param {Report} report */
async function capture(report) {
  const site = await serve(job, command, (chosen) => (port = chosen));
  origin = site.origin;
  let browser;
  try {
    /** @type {typeof import("playwright-core")} */
    const { chromium } = createRequire(import.meta.url)("./playwright-core");
    browser = await chromium.launch({ executablePath, args: FLAGS }).catch((error) => {
      const said = /\[err\] (.*(?:error|fatal).*)/i.exec(error.message)?.[1];
      throw new Error(`Chromium did not start: ${said ?? firstLine(error)}`);
    });
    for (const [index, path] of job.pages.entries()) {
      try {
        report.pages.push(await capturePage(browser, path, index + 1));
      } catch (error) {
        if (!(error instanceof SiteFault)) throw error;
        const server = site.printed() && `\nThe site's server is \`${command}\`. ${site.printed()}`;
        report.faults.push(withoutRunDetails(`The page ${path} ${error.message}${server}`));
        await Promise.all(browser.contexts().map((context) => context.close()));
      }
    }
  } finally {
    await site.stop();
    await browser?.close();
  }
}

/** @type {Report} */
const report = { pages: [], faults: [], trouble: null };
await capture(report).catch((error) => {
  if (error instanceof SiteFault) report.faults.push(withoutRunDetails(error.message));
  else report.trouble = withoutRunDetails(firstLine(error));
});
writeFileSync(join(folder, "report.json"), JSON.stringify(report));
process.exit(0);
