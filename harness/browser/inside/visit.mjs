// Opens one page at one size, and brings it to the same state every time.
import { setTimeout as sleep } from "node:timers/promises";
import * as inPage from "./in-page.mjs";
import { SiteFault } from "./serve.mjs";

/** @import { Browser, BrowserContext, BrowserContextOptions, Page, Request, ViewportSize } from "playwright-core" */
/** @typedef {Record<keyof import("../report.js").PageReport["problems"], Set<string>>} Problems */
/**
 * @typedef {object} Visit
 * @property {{ viewport: ViewportSize, hasTouch: boolean, isMobile: boolean }} device
 * @property {Problems} problems
 * @property {number} seconds
 * @property {number} maxHeight
 */

const LOOPBACK = ["127.0.0.1", "localhost", "[::1]"];
const EXTERNAL_TIMEOUT_MS = 5000;
const QUIET_MS = 60;
const PENDING_TIMEOUT_MS = EXTERNAL_TIMEOUT_MS + 1000;
const DAY_MS = 86_400_000;

/** @param {unknown} error */
export const firstLine = (error) => String(error instanceof Error ? error.message : error).split("\n")[0] ?? "";

/**
 * Adds what goes wrong to `problems`, and returns a function that waits for the requests under way.
 * @param {Page} page
 * @param {Problems} problems
 */
function watch(page, problems) {
  /** @type {Set<Request>} */
  const pending = new Set();
  page.on("console", (message) => {
    // Failed requests are reported below, with their URL.
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource")) {
      problems.consoleErrors.add(message.text());
    }
  });
  page.on("pageerror", (error) => problems.pageErrors.add(`${error.name || "Error"}: ${firstLine(error)}`));
  page.on("dialog", (dialog) => {
    problems.dialogs.add(`${dialog.type()}: ${dialog.message()}`);
    dialog.dismiss().catch(() => {});
  });
  page.on("request", (request) => {
    if (!/^(eventsource|media)$/.test(request.resourceType())) pending.add(request);
  });
  page.on("requestfinished", (request) => pending.delete(request));
  page.on("requestfailed", (request) => {
    pending.delete(request);
    const why = request.failure()?.errorText;
    if (why !== "net::ERR_ABORTED") problems.failedRequests.add(`${request.url()} (${why})`);
  });
  page.on("response", (response) => {
    if (response.status() < 400) return;
    pending.delete(response.request());
    if (!response.url().endsWith("/favicon.ico"))
      problems.failedRequests.add(`${response.url()} (${response.status()})`);
  });
  return async () => {
    const deadline = Date.now() + PENDING_TIMEOUT_MS;
    do await sleep(QUIET_MS);
    while (pending.size > 0 && Date.now() < deadline);
    for (const request of pending) problems.failedRequests.add(`${request.url()} (still loading)`);
    pending.clear();
  };
}

/**
 * A font or script from another host must not hold the page up for minutes where packets are dropped.
 * @param {BrowserContext} context
 */
async function boundOutsideRequests(context) {
  await context.route(
    ({ hostname }) => !LOOPBACK.includes(hostname),
    (route) =>
      route
        .fetch({ timeout: EXTERNAL_TIMEOUT_MS })
        .then((response) => route.fulfill({ response }))
        .catch(() => route.abort("addressunreachable").catch(() => {})),
  );
}

/**
 * @param {Page} page
 * @param {() => Promise<void>} waitForRequests
 * @param {Visit} visit
 */
async function settle(page, waitForRequests, { device, problems, maxHeight }) {
  // The clock reports a timer's exception to us, and not to the page.
  /** @type {(ms: number) => Promise<void>} */
  const advanceClock = (ms) =>
    page.clock.runFor(ms).catch((error) => {
      problems.pageErrors.add(firstLine(error).replace(/^clock\.runFor: /, ""));
    });
  /** @param {number} ms */
  const waitAndAdvance = async (ms) => {
    await waitForRequests();
    await advanceClock(ms);
  };
  for (const ms of [200, 1800]) await waitAndAdvance(ms);
  await page.evaluate(inPage.loadEverything);
  const unfolded = await page.evaluate(inPage.unfoldPane);
  const step = device.viewport.height;
  for (let top = step; top < Math.min(maxHeight, await page.evaluate(inPage.scrollTo, top)); top += step) {
    // Observers and scroll listeners are told only when a frame is drawn, and a screenshot forces one.
    await page.screenshot({ clip: { x: 0, y: 0, width: 1, height: 1 } });
    await advanceClock(100);
  }
  await waitAndAdvance(100);
  await page.evaluate(inPage.scrollTo, 0);
  await waitAndAdvance(1000);
  await page.evaluate(inPage.holdStill);
  return unfolded;
}

/**
 * @param {Page} page
 * @param {string} url
 */
async function load(page, url) {
  const response = await page.goto(url, { waitUntil: "domcontentloaded", timeout: 0 }).catch((error) => {
    throw new SiteFault(`did not load: ${firstLine(error).replace(/^page\.goto: /, "")}`);
  });
  if (response && response.status() >= 400) throw new SiteFault(`answered with HTTP status ${response.status()}.`);
}

/**
 * The page's clock stands at noon UTC of today and moves only as we move it, so timers always reach the same point.
 * @param {Browser} browser
 * @param {string} url
 * @param {Visit} wanted
 */
export async function visit(browser, url, wanted) {
  const { device, problems, seconds } = wanted;
  /** @type {BrowserContextOptions} */
  const settings = { locale: "en-US", timezoneId: "UTC", serviceWorkers: "block", acceptDownloads: false };
  const context = await browser.newContext({ ...device, ...settings });
  const noon = Math.floor(Date.now() / DAY_MS) * DAY_MS + DAY_MS / 2;
  await context.clock.install({ time: noon - DAY_MS });
  await context.clock.pauseAt(noon);
  await context.addInitScript(inPage.seedRandomness);
  await boundOutsideRequests(context);
  const page = await context.newPage();
  page.setDefaultTimeout(seconds * 2000);
  const waitForRequests = watch(page, problems);
  const ready = async () => {
    await load(page, url);
    for (let redirects = 0; ; redirects++) {
      try {
        const unfolded = await settle(page, waitForRequests, wanted);
        const facts = { ...(await page.evaluate(inPage.measure)), unfolded };
        return { page, facts, fitsPhones: await page.evaluate(inPage.fitsPhones) };
      } catch (error) {
        if (!/context was destroyed/.test(firstLine(error))) throw error;
        if (redirects === 3) throw new SiteFault("keeps redirecting or reloading.");
      }
    }
  };
  const hung = sleep(seconds * 1000, null, { ref: false }).then(() => {
    throw new SiteFault(`was not ready within ${seconds} s: a script never ends, or a request is never answered.`);
  });
  return Promise.race([ready(), hung]);
}
