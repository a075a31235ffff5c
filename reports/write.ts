import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createRedactor, type Redactor } from "../experiments/redact.js";
import { pngRenderer } from "./charts/png.js";
import { chartSvg } from "./charts/svg.js";
import { chartFile, reportMarkdown } from "./markdown.js";
import type { Report } from "./report.js";

export interface WriteOptions {
  /** Also write each chart as a PNG, at twice its size on white. */
  png?: boolean;
  redactor?: Redactor;
}

/**
 * Writes report.md, with an SVG file beside it for each chart, and returns the markdown's path. Likely secrets and
 * local paths are left out. If no PNG can be drawn, it throws an InputError once all else is written.
 */
export async function writeReport(report: Report, directory: string, options: WriteOptions = {}): Promise<string> {
  const redacted = (options.redactor ?? createRedactor()).deep(report);
  await mkdir(directory, { recursive: true });
  const pictures = new Map<string, string>();
  for (const block of redacted.blocks) {
    if (block.kind !== "chart") continue;
    const [file, svg] = [join(directory, chartFile(block.name)), await chartSvg(block.spec)];
    const picture = file.replace(/svg$/, "png");
    await writeFile(file, svg);
    // One from an earlier report would show other results than the SVG beside it.
    await rm(picture, { force: true });
    if (options.png) pictures.set(picture, svg);
  }
  const path = join(directory, "report.md");
  await writeFile(path, reportMarkdown(redacted));
  if (pictures.size > 0) {
    const render = await pngRenderer();
    for (const [picture, svg] of pictures) await writeFile(picture, render(svg));
  }
  return path;
}
