import type { Page } from "playwright-core";

/** The lines of text that leave a chart or lie on one another, as the browser lays them out. */
export async function layoutFaults(page: Page, svg: string): Promise<string[]> {
  await page.setContent(svg);
  return page.evaluate(`(() => {
    const frame = document.querySelector("svg").getBoundingClientRect();
    const lines = [...document.querySelectorAll("tspan, text:not(:has(tspan))")]
      .filter((line) => line.textContent.trim() && getComputedStyle(line.closest("text")).opacity !== "0")
      .map((line) => ({ text: line.textContent, box: line.getBoundingClientRect() }));
    const faults = lines.length ? [] : ["no text"];
    lines.forEach(({ text, box }, at) => {
      if (box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom)
        faults.push("clipped: " + text);
      for (const other of lines.slice(at + 1)) {
        const across = Math.min(box.right, other.box.right) - Math.max(box.left, other.box.left);
        const down = Math.min(box.bottom, other.box.bottom) - Math.max(box.top, other.box.top);
        // A line's box has a little empty room above and below its letters.
        if (across > 1.5 && down > 1.5) faults.push("overlap: " + text + " | " + other.text);
      }
    });
    return faults;
  })()`);
}
