import { z } from "zod";
import { type Part, textParts } from "../loop/messages.js";

export const VIEWPORTS = { desktop: { width: 1440, height: 1000 }, phone: { width: 390, height: 844 } };
export const SEGMENT_HEIGHT = 1280;

const file = z.string().regex(/^[\w-]+\.(png|jpg)$/);
const reaches = z.array(z.object({ element: z.string(), width: z.number(), beyond: z.number() }));
const lines = z.array(z.string());

const viewSchema = z.object({
  name: z.enum(["desktop", "phone"]),
  height: z.number(),
  overflow: z.number(),
  offenders: reaches,
  cutOff: reaches,
  unfolded: z.boolean(),
  file,
  segments: z.array(z.object({ top: z.number(), bottom: z.number(), file })),
});

const pageSchema = z.object({
  path: z.string(),
  fitsPhones: z.boolean(),
  views: z.array(viewSchema),
  problems: z.object({ consoleErrors: lines, pageErrors: lines, failedRequests: lines, dialogs: lines }),
});

/**
 * What inside/capture.mjs writes. `faults` are errors in the site. `trouble` is any other reason for missing
 * screenshots.
 */
export const reportSchema = z.object({ pages: z.array(pageSchema), faults: lines, trouble: z.string().nullable() });

export type Report = z.output<typeof reportSchema>;
export type PageReport = z.output<typeof pageSchema>;
export type View = z.output<typeof viewSchema>;

/** How far down the page the pictures go. */
export const coveredOf = ({ name, segments }: View): number => segments.at(-1)?.bottom ?? VIEWPORTS[name].height;

const describeElements = (list: View["offenders"]): string =>
  list.map(({ element, width, beyond }) => `${element} (${width} px wide, ${beyond} px past the edge)`).join(", ");

const NO_VIEWPORT_NOTE =
  "On a phone: the page has no viewport meta tag with width=device-width, so it is laid out for a desktop and shrunk.";

function viewFacts(view: View): string {
  const { name, height, overflow, offenders, cutOff, unfolded } = view;
  return [
    `At ${VIEWPORTS[name].width} px wide (${name}): the page is ${height} px high.`,
    overflow > 0 ? `Horizontal overflow: ${overflow} px.` : "No horizontal overflow.",
    overflow > 0 && offenders.length > 0 && `Caused by: ${describeElements(offenders)}.`,
    cutOff.length > 0 && `Cut off at the edge, with no way to scroll to it: ${describeElements(cutOff)}.`,
    unfolded && "It scrolls in a pane of its own, which was unfolded for the pictures.",
    coveredOf(view) < height && `The pictures show only the top ${coveredOf(view)} px; the measurements cover it all.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function factsOf({ path, fitsPhones, views, problems }: PageReport): string {
  const listed = (title: string, found: string[]): string =>
    found.length > 0 ? `${title}:${found.map((line) => `\n  - ${line}`).join("")}` : `${title}: none.`;
  const facts = [
    ...views.map((view) => (view.name === "phone" && !fitsPhones ? NO_VIEWPORT_NOTE : viewFacts(view))),
    listed("Console errors", problems.consoleErrors),
    listed("Uncaught errors", problems.pageErrors),
    listed("Failed requests", problems.failedRequests),
    ...(problems.dialogs.length > 0 ? [listed("Dialogs, which were dismissed", problems.dialogs)] : []),
  ];
  return [`The page ${path}, as measured in Chromium:`, ...facts].join("\n- ");
}

/** Lists the screenshots in the order that a model sees them: both first screens, then the segments. */
function picturesOf({ path, views }: PageReport): { label: string; file: string }[] {
  const screens = views.map(({ name, file }) => {
    const { width, height } = VIEWPORTS[name];
    return { label: `${path}, ${name}, first screen, ${width}×${height}`, file };
  });
  const segments = views.flatMap(({ name, height, segments }) =>
    segments.map(({ top, bottom, file }, index) => ({
      label: `${path}, ${name}, segment ${index + 1} of ${segments.length}, from ${top} to ${bottom} px of ${height}`,
      file,
    })),
  );
  return [...screens, ...segments];
}

/** `read` gives a picture in base64, and `folder` is where a reviewer with a terminal finds it. */
export async function partsOf(
  page: PageReport,
  folder: string,
  read: (file: string) => Promise<string>,
): Promise<Part[]> {
  const parts = textParts(factsOf(page));
  for (const { label, file } of picturesOf(page)) {
    const mediaType = file.endsWith(".png") ? "image/png" : "image/jpeg";
    parts.push(...textParts(`Screenshot of ${label} (${folder}/${file}):`));
    parts.push({ type: "image", mediaType, base64: await read(file) });
  }
  return parts;
}
