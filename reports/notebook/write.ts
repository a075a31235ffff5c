import { readFile, rm } from "node:fs/promises";
import { basename, dirname, join, parse } from "node:path";
import { createRedactor, type RedactOptions } from "../../experiments/results/redact.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { chartSvg } from "../charts/svg.js";
import { chartFile } from "../markdown.js";
import { type WriteOptions, writePage } from "../write.js";
import type { Output } from "./outputs.js";
import { outputsMarkdown } from "./render.js";

/** Removes only the charts that the earlier page links to and that we named, because the folder may be the user's. */
async function removeEarlierCharts(path: string, stem: string): Promise<void> {
  const earlier = await readFile(path, "utf8").catch(() => "");
  for (const [name] of earlier.matchAll(new RegExp(`(?<=\\]\\()${stem}-\\d+(?=\\.svg\\))`, "g"))) {
    for (const ending of ["svg", "png"]) await rm(join(dirname(path), `${name}.${ending}`), { force: true });
  }
}

/** Writes the page, and returns what went wrong. A chart that cannot be drawn leaves its error in its place. */
export async function writeNotebook(
  outputs: readonly Output[],
  path: string,
  options: RedactOptions & Pick<WriteOptions, "png">,
): Promise<string[]> {
  const redactor = createRedactor(options);
  const stem = basename(chartFile(`${parse(path).name}-chart`), ".svg");
  const problems: string[] = [];
  const svgs = new Map<string, string>();
  const drawn: Output[] = [];
  for (const output of redactor.deep(outputs)) {
    if (output.kind !== "chart") {
      drawn.push(output);
      continue;
    }
    const name = `${stem}-${svgs.size + 1}`;
    try {
      svgs.set(name, await chartSvg(output.spec));
      drawn.push({ ...output, name });
    } catch (error) {
      const text = redactor.text(`The chart "${output.description}" cannot be drawn: ${messageOf(error)}`);
      problems.push(text);
      drawn.push({ kind: "quote", text });
    }
  }
  await removeEarlierCharts(path, stem);
  await writePage(path, outputsMarkdown(drawn), svgs, options).catch((error: unknown) => {
    if (!(error instanceof InputError)) throw error;
    problems.push(error.message);
  });
  return problems;
}
