import sniffEncoding from "html-encoding-sniffer";
import { compile, type FormatCallback, type HtmlToTextOptions } from "html-to-text";
import { textDecoder } from "../../lib/input/decoding.js";
import { type Body, download, mediaTypeOf, type Unread, unread, type WebRules } from "./download.js";

export interface Page {
  kind: "page";
  url: string;
  /** With its title, if it has one, on the first line. */
  text: string;
  /** Only its start was read. */
  cut: boolean;
}

/** The parser's time grows with the square of the depth, and no time-out can interrupt it. */
const MAX_TAGS = 40_000;
const MAX_DEPTH = 200;
const SKIPPED = "script style noscript template svg iframe img nav footer select title [hidden]".split(" ");

/** Finds the encoding as a browser does: in the byte order mark, the Content-Type header or an HTML page's own tag. */
function decode({ bytes, type, cut, url }: Body, isHtml: boolean): string | Unread {
  const transportLayerEncodingLabel = /charset\s*=\s*["']?([\w.:-]+)/i.exec(type)?.[1];
  // The library's types lack `xml`, which stops the search for a tag.
  const options = { transportLayerEncodingLabel, xml: !isHtml, defaultEncoding: "UTF-8" };
  const encoding = sniffEncoding(bytes, options);
  try {
    return textDecoder(url, { encoding })(bytes, { stream: cut });
  } catch {
    return unread(`it is binary, or not valid ${encoding} text`);
  }
}

function looksBinary(text: string): boolean {
  const head = text.slice(0, 2000);
  const odd = head.match(/(?![\t\n\r\f])\p{Cc}/gu)?.length ?? 0;
  return head.startsWith("%PDF-") || head.includes("\0") || odd > 8 + head.length / 20;
}

/** The library's own lists and tables indent and pad, which a page can use to grow without bound. */
const listItem: FormatCallback = (element, walk, builder) => {
  builder.openBlock({ leadingLineBreaks: 1 });
  builder.addInline("- ");
  walk(element.children, builder);
  builder.closeBlock({ trailingLineBreaks: 1 });
};

function converter(baseElements: HtmlToTextOptions["baseElements"]): (html: string) => string {
  const all = (names: string[], rule: object) => names.map((selector) => ({ selector, ...rule }));
  const lines = { leadingLineBreaks: 1, trailingLineBreaks: 1 };
  return compile({
    wordwrap: false,
    baseElements,
    limits: { maxDepth: MAX_DEPTH },
    formatters: { listItem },
    selectors: [
      ...all(SKIPPED, { format: "skip" }),
      ...all(["h1", "h2", "h3", "h4", "h5", "h6"], { options: { uppercase: false } }),
      ...all(["ul", "ol", "blockquote", "tr", "dt", "dd"], { format: "block", options: lines }),
      ...all(["td", "th"], { format: "inlineSurround", options: { prefix: "", suffix: " | " } }),
      { selector: "li", format: "listItem" },
      { selector: "a", format: "inline" },
    ],
  });
}

function htmlText(whole: string): { text: string; cut: boolean } {
  const pieces = whole.split(/(?=<)/, MAX_TAGS);
  const html = pieces.join("");
  const everything = converter({ selectors: ["body"] });
  const main = converter({ selectors: ["main", "[role=main]"], returnDomByDefault: false })(html).trim();
  const title = everything(/<title[^<>]*>([^<]{1,300})</i.exec(html)?.[1] ?? "").trim();
  const body = main || everything(html).trim();
  return { text: !body || body.startsWith(title) ? body : `${title}\n\n${body}`, cut: html.length < whole.length };
}

/**
 * Removes control and invisible tag characters, so the model sees nothing that a reader of the research file would not.
 */
function tidy(text: string): string {
  return text
    .toWellFormed()
    .replace(/\r\n?|[\p{Zl}\p{Zp}]/gu, "\n")
    .replace(/(?![\t\n])[\p{Cc}\p{Bidi_Control}\u{e0000}-\u{e007f}]/gu, "")
    .split("\n")
    .map((line) => line.trimEnd())
    .join("\n")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}

export function pageOf(body: Body): Page | Unread {
  const type = mediaTypeOf(body.type);
  const isHtml = type
    ? /html/.test(type)
    : /^\W*<(!doctype html|html|head|body)/i.test(body.bytes.toString("utf8", 0, 200));
  const decoded = decode(body, isHtml);
  if (typeof decoded !== "string") return decoded;
  if (looksBinary(decoded)) return unread("it is binary, and was not decoded");
  const read = isHtml ? htmlText(decoded) : { text: decoded, cut: false };
  const text = tidy(read.text);
  if (text === "") return unread(isHtml ? "it has no text, unless its scripts write some" : "it is empty");
  return { kind: "page", url: body.url, text, cut: body.cut || read.cut };
}

export async function readPage(url: URL, rules: WebRules, signal: AbortSignal): Promise<Page | Unread> {
  const body = await download(url, rules, signal);
  try {
    return body.kind === "body" ? pageOf(body) : body;
  } catch {
    return unread("its HTML could not be parsed");
  }
}
