import { compile, type FormatCallback, type HtmlToTextOptions } from "html-to-text";
import { declaredEncoding } from "../../lib/input/decoding.js";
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

function decode({ bytes, type, cut }: Body, markup: boolean): string {
  const head = bytes.subarray(0, 4096);
  const stated = /charset\s*=\s*["']?([\w.:-]+)/i.exec(type)?.[1];
  const inside = /<(?:meta|\?xml)[^>]*(?:charset|encoding)\s*=\s*["']?([\w.:-]+)/i.exec(head.toString("latin1"))?.[1];
  // A charset declaration that was readable as ASCII cannot be in UTF-16, whatever it claims.
  for (const label of [declaredEncoding(head), stated, markup && inside?.replace(/^utf-16.*/i, "utf-8")]) {
    try {
      if (label) return new TextDecoder(label).decode(bytes, { stream: true });
    } catch {
      // An unknown name: the next source may know better.
    }
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes, { stream: cut });
  } catch {
    // Unless it streams, Node decodes this as Latin-1, and loses the curly quotes and the euro sign.
    return new TextDecoder("windows-1252").decode(bytes, { stream: true });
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
  const decoded = decode(body, isHtml || type.endsWith("xml"));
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
