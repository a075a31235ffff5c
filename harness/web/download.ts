import { lookup } from "node:dns/promises";
import { get as getHttp, type IncomingMessage } from "node:http";
import { get as getHttps } from "node:https";
import { pipeline, type Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { codeOf, messageOf } from "../../lib/errors.js";
import { guardedLookup, type Resolver } from "./addresses.js";
import type { Allow } from "./allow.js";

export interface WebRules {
  allow: Allow;
  /** The size limit for one response, after decompression. */
  bytes: number;
  /** For one page, with all its redirects. */
  timeoutSeconds: number;
  redirects: number;
  resolve?: Resolver;
}

export interface Body {
  kind: "body";
  /** Where the redirects ended. */
  url: string;
  /** The Content-Type header. */
  type: string;
  bytes: Buffer;
  cut: boolean;
}

/** `why` completes "Not read: ". */
export interface Unread {
  kind: "unread";
  why: string;
  status?: number;
}

const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = {
  "user-agent": "harness-lab",
  accept: "text/html, text/*;q=0.9, application/json;q=0.9, */*;q=0.1",
  "accept-encoding": "gzip, br",
};
const DECODERS = new Map<string, () => Transform>(
  Object.entries({ gzip: createUnzip, "x-gzip": createUnzip, deflate: createUnzip, br: createBrotliDecompress }),
);
const TEXT_TYPE = /^text\/|[/+](json|xml|yaml|x-yaml|toml|javascript|x-ndjson|x-sh|sql)$/;

export const unread = (why: string): Unread => ({ kind: "unread", why });

/**
 * The media type in a Content-Type header. A malformed one gives an empty string, because the result is shown to a
 * model.
 */
export const mediaTypeOf = (header: string): string =>
  /^\s*([\w.+-]{1,40}\/[\w.+-]{1,80})\s*(?:[;,]|$)/.exec(header)?.[1]?.toLowerCase() ?? "";

/** What is asked for and shown: no user name, password or fragment. */
export function bareUrl(url: URL): URL {
  return Object.assign(new URL(url), { username: "", password: "", hash: "" });
}

function request(url: URL, rules: WebRules, signal: AbortSignal): Promise<IncomingMessage> {
  const guarded = guardedLookup(url, rules.allow, rules.resolve ?? ((name) => lookup(name, { all: true })));
  const get = url.protocol === "https:" ? getHttps : getHttp;
  // With no agent there is neither a proxy nor a kept socket, either of which would go round the look-up.
  const options = { headers: HEADERS, agent: false, lookup: guarded, signal };
  return new Promise((resolve, reject) => void get(url, options, resolve).on("error", reject));
}

async function readBody(url: URL, response: IncomingMessage, maxBytes: number): Promise<Body | Unread> {
  const type = response.headers["content-type"] ?? "";
  const mediaType = mediaTypeOf(type);
  if (mediaType && !TEXT_TYPE.test(mediaType)) return unread(`it is binary (${mediaType}), and was not decoded`);
  const encoding = response.headers["content-encoding"]?.toLowerCase() || "identity";
  const decoder = DECODERS.get(encoding);
  if (!decoder && encoding !== "identity") return unread("it is compressed in an unknown way");
  // The pipeline's errors surface in the loop.
  const stream: Readable = decoder ? pipeline(response, decoder(), () => {}) : response;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  return {
    kind: "body",
    url: url.href,
    type,
    bytes: Buffer.concat(chunks).subarray(0, maxBytes),
    cut: size > maxBytes,
  };
}

/** Gets one text reply. A failure is a value; it throws only when `signal` aborts. */
export async function download(start: URL, rules: WebRules, signal: AbortSignal): Promise<Body | Unread> {
  const deadline = AbortSignal.timeout(Math.ceil(rules.timeoutSeconds * 1000));
  const either = AbortSignal.any([signal, deadline]);
  let url = bareUrl(start);
  let hops = 0;
  const fail = (why: string): Unread => unread(hops > 0 ? `after a redirect, ${why}` : why);
  try {
    for (; hops <= rules.redirects; hops++) {
      if (!/^https?:$/.test(url.protocol)) return fail("it is not an http or https address");
      const response = await request(url, rules, either);
      try {
        const { statusCode: status = 0, headers } = response;
        if (status >= 200 && status < 300) {
          const body = await readBody(url, response, rules.bytes);
          // A reply with no stated length looks whole when its socket is closed on it.
          either.throwIfAborted();
          return body;
        }
        if (!REDIRECTS.includes(status) || !headers.location)
          return { ...fail(`the server answered ${status}`), status };
        // Node reads headers as Latin-1, and servers write addresses in UTF-8.
        url = bareUrl(new URL(Buffer.from(headers.location, "latin1").toString(), url));
      } finally {
        response.destroy();
      }
    }
    return unread(`it redirects more than ${rules.redirects} times`);
  } catch (error) {
    signal.throwIfAborted();
    if (deadline.aborted) return unread(`it took more than ${rules.timeoutSeconds} s`);
    // Prefer the error code. A message can quote the server, or name an address that differs between sibling trials.
    const code = codeOf(error);
    return fail(code ? `the request failed (${code})` : messageOf(error));
  }
}
