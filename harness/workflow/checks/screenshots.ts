import { z } from "zod";
import { type Capture, capture } from "../../browser/capture.js";
import { coveredOf, SEGMENT_HEIGHT } from "../../browser/report.js";
import { findSite } from "../../browser/site.js";
import { textParts } from "../../loop/messages.js";
import { type Check, definePart, type WorkflowContext } from "../parts.js";

const line = z
  .string()
  .trim()
  .min(1)
  .regex(/^[^\0]*$/, "It cannot hold a NUL byte");

const settingsSchema = z.strictObject({
  root: line.nullable().default(null).describe("The folder of static files. By default, the one with an index.html"),
  command: line.nullable().default(null).describe("Starts the site's own server, which is stopped afterwards"),
  port: z
    .int()
    .min(1)
    .max(65_535)
    .nullable()
    .default(null)
    .describe("Where it listens. By default a free one, in $PORT. A server that the worker left on it is ended first"),
  pages: z
    .array(line.regex(/^(?![a-z]+:\/\/)/i, "Give a path on the site, such as /about.html"))
    .min(1)
    .max(5)
    .nullable()
    .default(null)
    .describe("Up to five paths to take. By default the front page, and up to two static pages that the item changed"),
  maxSegments: z
    .int()
    .min(1)
    .max(32)
    .default(8)
    .describe("Screenshots of 1280 pixels in height, for each page. A longer page puts the item on hold"),
  startSeconds: z.number().positive().max(3600).default(60).describe("For the command to start listening"),
  pageSeconds: z.number().positive().max(3600).default(45).describe("For a page to load and settle, at each width"),
});
type Settings = z.output<typeof settingsSchema>;

/** Null if there is no site. */
async function captureSite(
  settings: Settings,
  changed: readonly string[],
  context: WorkflowContext,
): Promise<Capture | null> {
  const { sandbox } = context.workspace;
  const site = settings.command
    ? { root: ".", pages: ["/"] }
    : await findSite(sandbox, changed, settings.root, context.signal);
  if (!site) return null;
  const pages = settings.pages?.map((page) => page.replace(/^\.?\/*/, "/")) ?? site.pages;
  const run = (command: string, seconds: number) => context.run("take-screenshots", command, seconds);
  return capture(sandbox, { ...settings, root: site.root, pages }, run, context.signal);
}

function noPage({ root }: Settings): string {
  return root ? `There is no HTML page in ${root}.` : "There is no index.html in the project.";
}

function tooLong({ pages }: Capture, { maxSegments }: Settings): string[] {
  const coverage = `${maxSegments} segments cover ${maxSegments * SEGMENT_HEIGHT} px`;
  return pages.flatMap(({ path, views }) =>
    views
      .filter((view) => view.name === "desktop" && coveredOf(view) < view.height)
      .map(({ height }) => `The page ${path} is ${height} px high, and ${coverage}.`),
  );
}

const notTaken = (trouble: string): string => `No screenshots could be taken. ${trouble}`;

/** It gathers evidence and does not judge the design: that is for a reviewer. */
export const screenshotsCheck = definePart(
  settingsSchema,
  (settings): Check => ({
    roles: [],
    appliesTo: ({ visual, kind }) => visual ?? kind !== "study",
    async judge({ item, changes }, context) {
      const seen = await captureSite(settings, changes.paths, context);
      if (!seen && !item.visual) return { result: "pass", findings: [] };
      if (!seen) {
        const findings = [`${noPage(settings)} This work must show on a page.`];
        return { result: "rework", findings, evidence: textParts(noPage(settings)) };
      }
      const { trouble, faults, evidence } = seen;
      if (trouble) return { result: "hold", findings: [notTaken(trouble)] };
      if (faults.length > 0) {
        return { result: "rework", findings: faults, evidence: [...textParts(faults.join("\n")), ...evidence] };
      }
      const long = tooLong(seen, settings).map((fact) => `${fact} Have it shortened or split, or raise maxSegments.`);
      return long.length > 0 ? { result: "hold", findings: long } : { result: "pass", findings: [], evidence };
    },
    async survey(context) {
      const seen = await captureSite(settings, context.progress().closed.at(-1)?.files ?? [], context);
      if (!seen) return textParts(`There is no page to show yet. ${noPage(settings)}`);
      if (seen.trouble) return { ending: "hold", why: notTaken(seen.trouble) };
      // Do not hold the run here, or the architect could never set a task that shortens the page.
      const long = tooLong(seen, settings).map((fact) => `${fact} No visual task can pass until it fits.`);
      return [...textParts([...seen.faults, ...long].join("\n")), ...seen.evidence];
    },
  }),
);
