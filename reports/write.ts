import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createRedactor, type Redactor } from "../experiments/results/redact.js";
import { pngRenderer } from "./charts/png.js";
import { chartSvg } from "./charts/svg.js";
import { chartFile, reportMarkdown } from "./markdown.js";
import type { Report } from "./report.js";

export interface WriteOptions {
  /** Also write each chart as a PNG, at twice its size on white. */
  png?: boolean;
  redactor?: Redactor;
}

/** For a file whose name we chose. A link of that name is replaced, and what it leads to is left alone. */
export async function replaceFile(path: string, content: string): Promise<void> {
  await rm(path, { force: true });
  await writeFile(path, content);
}

/**
 * Writes report.md, with an SVG file beside it for each chart, and returns the markdown's path. Likely secrets and
 * local paths are left out. If no PNG can be drawn, it throws an InputError once all else is written.
 */
export async function writeReport(report: Report, directory: string, options: WriteOptions = {}): Promise<string> {
  const redacted = (options.redactor ?? createRedactor()).deep(report);
  const svgs = new Map<string, string>();
  for (const block of redacted.blocks) if (block.kind === "chart") svgs.set(block.name, await chartSvg(block.spec));
  return writePage(join(directory, "report.md"), reportMarkdown(redacted), svgs, options);
}

/** Writes markdown and the SVGs that it links to, by chart name. Both must have been redacted. */
export async function writePage(
  path: string,
  markdown: string,
  svgs: ReadonlyMap<string, string>,
  options: Pick<WriteOptions, "png">,
): Promise<string> {
  await mkdir(dirname(path), { recursive: true });
  const pictures = new Map<string, string>();
  for (const [name, svg] of svgs) {
    const file = join(dirname(path), chartFile(name));
    const picture = file.replace(/svg$/, "png");
    await replaceFile(file, svg);
    // A PNG left from an earlier report would show different results from the SVG beside it.
    await rm(picture, { force: true });
    if (options.png) pictures.set(picture, svg);
  }
  await replaceFile(path, markdown);
  if (pictures.size > 0) {
    const render = await pngRenderer();
    for (const [picture, svg] of pictures) await writeFile(picture, render(svg));
  }
  return path;
}
