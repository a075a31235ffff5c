import { execFileSync } from "node:child_process";
import { type Browser, chromium, type Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";

export const TIMEOUT = { timeout: 30_000, interval: 50 };

export function launch(): Promise<Browser> {
  return chromium.launch({ executablePath: execFileSync("sh", ["-c", "command -v chromium"]).toString().trim() });
}

/** Opens a page, and gathers its console's errors and its requests for anything but `home`. */
export async function visit(browser: Browser, home: string, fragment = "", width = 1440) {
  const context = await browser.newContext({ viewport: { width, height: 800 }, colorScheme: "light" });
  onTestFinished(() => context.close());
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("request", (request) => {
    if (!request.url().startsWith(home) && !request.url().startsWith("data:")) faults.push(request.url());
  });
  await page.goto(home + fragment);
  return { page, faults };
}

/** Waits until the page's text has this in it. */
export function shows(page: Page, text: string): Promise<void> {
  return expect.poll(() => page.locator("body").innerText(), TIMEOUT).toContain(text);
}

export function focused(page: Page): Promise<string> {
  return page.evaluate(() => document.activeElement?.ariaLabel ?? document.activeElement?.textContent ?? "");
}

export async function tabTo(page: Page, text: RegExp): Promise<void> {
  for (let presses = 0; presses < 40; presses++) {
    await page.keyboard.press("Tab");
    if (text.test(await focused(page))) return;
  }
  throw new Error(`Tab never reached ${text}.`);
}

/** No sideways scroll, no broken chart, and nothing made of hostile text. */
export async function expectSound(page: Page): Promise<void> {
  const state = await page.evaluate(async () => {
    await Promise.all([...document.images].map((image) => image.decode()));
    return {
      overflow: document.documentElement.scrollWidth - innerWidth,
      pwned: "pwned" in window,
      injected: document.querySelectorAll("#app script, img[onerror], a:not([href^='#'])").length,
      unseen: document.querySelector("#app")?.textContent?.match(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu),
    };
  });
  expect(state, page.url()).toEqual({ overflow: 0, pwned: false, injected: 0, unseen: null });
}
