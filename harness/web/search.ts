import { z } from "zod";
import { download, type Unread, unread, type WebRules } from "./download.js";
import { LONGEST_URL } from "./requests.js";

const replySchema = z.object({ results: z.array(z.object({ url: z.string() }).nullable().catch(null)) });
/** A cap that suits pages could cut the JSON. */
const REPLY_BYTES = 2_000_000;

/** The addresses that SearXNG's JSON API gives for a query, best first. */
export async function search(
  engine: string,
  query: string,
  rules: WebRules,
  signal: AbortSignal,
): Promise<URL[] | Unread> {
  const url = new URL(engine);
  if (!/\/search\/?$/.test(url.pathname)) url.pathname = `${url.pathname.replace(/\/$/, "")}/search`;
  url.searchParams.set("q", query);
  url.searchParams.set("format", "json");
  // Allow the search server, which the user chose and often hosts privately. Its results get no such exception.
  const own = `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}`;
  const allow = rules.allow === "all" ? rules.allow : [...rules.allow, own];
  const body = await download(url, { ...rules, allow, bytes: REPLY_BYTES }, signal);
  if (body.kind === "unread")
    return body.status === 403 ? unread(`${body.why}. Is json among search.formats in its settings.yml?`) : body;
  try {
    const { results } = replySchema.parse(JSON.parse(body.bytes.toString()));
    const urls = results.flatMap((result) => (result && URL.canParse(result.url) ? new URL(result.url) : []));
    return urls.filter(({ protocol, href }) => /^https?:$/.test(protocol) && href.length <= LONGEST_URL);
  } catch {
    return unread("its reply is not SearXNG's JSON");
  }
}
