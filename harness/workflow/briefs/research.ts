import { z } from "zod";
import { fillPrompt } from "../../../lib/package-files.js";
import { clip } from "../../../lib/text/clip.js";
import { allowSchema } from "../../web/allow.js";
import type { Page } from "../../web/page.js";
import { asksForResearch, urlsIn } from "../../web/requests.js";
import { researchContext, shownUrl } from "../../web/research-context.js";
import type { Brief } from "../items/progress.js";
import { type Briefing, definePart, isEnding, type WorkflowContext, type WorkflowEnding } from "../parts.js";
import { documentSetting } from "../roles/drafting.js";

const PROMPT_CHARACTERS = 8000;
const QUERY_CHARACTERS = 200;

const settingsSchema = z.strictObject({
  file: documentSetting("RESEARCH.md"),
  searchUrl: z
    .url({ protocol: /^https?$/, error: "Write the http or https address of a SearXNG server" })
    .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), "No user name or password is ever sent, so leave them out")
    .nullable()
    .default(null)
    .describe(
      "A SearXNG server with `json` among its `search.formats`, for a prompt that asks for research and gives no page. It may be private",
    ),
  allow: allowSchema
    .default([])
    .describe(
      'Hosts that may be read although their address is not public, such as wiki.lan or 10.0.0.5:8080, or "all"',
    ),
  queries: z.int().min(1).max(10).default(3).describe("Searches, at most"),
  pages: z.int().min(1).max(20).default(5).describe("Pages tried from the prompt, and from searches, at most"),
  characters: z
    .int()
    .min(500)
    .max(200_000)
    .default(8000)
    .describe(
      "Of quoted text, shared among the pages, each of which keeps its start. Roles are shown 12,000 of a brief, or 24,000 with a shared history, and lose the middle of a longer one",
    ),
  bytes: z.int().min(1000).max(20_000_000).default(2_000_000).describe("Read of each page, after decompression"),
  timeoutSeconds: z.number().positive().max(600).default(20).describe("For each page or search, with its redirects"),
  redirects: z.int().min(0).max(20).default(5).describe("Followed for each page"),
});
type Settings = z.output<typeof settingsSchema>;

interface Findings {
  pages: Page[];
  notes: string[];
}

async function read(
  urls: readonly URL[],
  settings: Settings,
  context: WorkflowContext,
): Promise<Findings & { untried: number }> {
  const [{ bareUrl }, { readPage }] = await Promise.all([import("../../web/download.js"), import("../../web/page.js")]);
  const distinct = [...new Set(urls.map((url) => bareUrl(url).href))];
  const tried = distinct.slice(0, settings.pages);
  const replies = await Promise.all(tried.map((url) => readPage(new URL(url), settings, context.signal)));
  const pages = new Map(replies.filter((reply) => reply.kind === "page").map((page) => [page.url, page]));
  const notes = replies.flatMap((reply, index) =>
    reply.kind === "unread" ? `${shownUrl(tried[index] ?? "")} was not read: ${reply.why}` : [],
  );
  return { pages: [...pages.values()], notes, untried: distinct.length - tried.length };
}

async function readSearched(settings: Settings, context: WorkflowContext): Promise<Findings | WorkflowEnding> {
  const { searchUrl, queries: most } = settings;
  if (!searchUrl)
    return { pages: [], notes: ["The request asks for research, but no search engine is set (searchUrl)"] };
  const prompt = clip(context.prompt, PROMPT_CHARACTERS);
  const answer = await context.ask("analyst", {
    name: "queries",
    text: fillPrompt("harness/prompts/workflow/research-queries.md", { prompt, most }),
    schema: z.object({ queries: z.array(z.string().max(QUERY_CHARACTERS)).min(1).max(most) }),
    problems: ({ queries }) => (queries.some((query) => query.trim()) ? [] : ["Every query is empty."]),
  });
  if (isEnding(answer)) return answer;
  const { search } = await import("../../web/search.js");
  const lists: URL[][] = [];
  const notes: string[] = [];
  for (const query of new Set(answer.value.queries.map((query) => query.trim()).filter(Boolean))) {
    const found = await search(searchUrl, query, settings, context.signal);
    let outcome = "";
    if (!Array.isArray(found)) outcome = `, which failed: ${found.why}`;
    else if (found.length === 0) outcome = ": nothing found";
    notes.push(`Searched for ${JSON.stringify(query)}${outcome}`);
    if (Array.isArray(found)) lists.push(found);
  }
  // Each query's best result comes before any query's second.
  const ranked = lists.flatMap((list) => [...list.entries()]).sort(([a], [b]) => a - b);
  const urls = ranked.map(([, url]) => url);
  const found = await read(urls, settings, context);
  return { pages: found.pages, notes: [...notes, ...found.notes] };
}

async function prepare(settings: Settings, context: WorkflowContext): Promise<Brief | WorkflowEnding> {
  const urls = urlsIn(context.prompt);
  const asked = asksForResearch(context.prompt);
  if (urls.length === 0 && !asked) return { text: "", criteria: [] };
  const { pages, notes, untried } = await read(urls, settings, context);
  if (untried > 0) notes.push(`The request has ${untried} more addresses than the ${settings.pages} that were tried`);
  if (asked && pages.length === 0) {
    const searched = await readSearched(settings, context);
    if (isEnding(searched)) return searched;
    pages.push(...searched.pages);
    notes.push(...searched.notes);
  }
  const summary = [...pages.map(({ url }) => `Read ${shownUrl(url)}`), ...notes].join("\n");
  context.report("research", pages.length > 0, summary);
  const text = researchContext(pages, notes, settings.characters);
  await context.publish(settings.file, `${text}\n`);
  return { text, criteria: [] };
}

export const researchBrief = definePart(
  settingsSchema,
  (settings): Briefing => ({
    roles: settings.searchUrl ? ["analyst"] : [],
    prepare: (context) => prepare(settings, context),
  }),
);
