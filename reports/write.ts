import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { chartSvg } from "./charts/svg.js";
import { chartFile, reportMarkdown } from "./markdown.js";
import type { Report } from "./report.js";

/** Writes report.md, with an SVG file beside it for each chart, and returns the markdown's path. */
export async function writeReport(report: Report, directory: string): Promise<string> {
  await mkdir(directory, { recursive: true });
  for (const block of report.blocks) {
    if (block.kind === "chart") await writeFile(join(directory, chartFile(block.name)), await chartSvg(block.spec));
  }
  const path = join(directory, "report.md");
  await writeFile(path, reportMarkdown(report));
  return path;
}
