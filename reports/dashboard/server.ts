import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { codeOf, InputError, messageOf } from "../../lib/errors.js";
import { loadDuckDb } from "../../store/database/connection.js";
import { DEFAULT_STORE, runsFolder } from "../../store/paths.js";
import { recent } from "../../store/recent.js";
import { viewStore } from "../../store/store-view.js";
import { type AnswerSettings, createAnswerer } from "./answer.js";
import { dashboardHtml } from "./bundle.js";
import type { Version } from "./pages.js";
import { queryKey, routeOf } from "./routes.js";

/** The options of `serveDashboard`. */
export interface DashboardOptions extends Pick<AnswerSettings, "invocation"> {
  store?: string;
  /** 0 picks a free one. */
  port?: number;
  /** Closes the server. */
  signal?: AbortSignal;
}

/** A dashboard that is being served, with its `url` and a way to `close` it. */
export interface Dashboard {
  url: string;
  close(): Promise<void>;
}

interface Response {
  status: number;
  type: string;
  body: string;
  headers?: Record<string, string>;
}

const DEFAULT_PORT = 4180;

const TRIMMING = { characters: 200_000, images: true };
const MAX_CACHED_CHARACTERS = 64 * 2 ** 20;
/** At any port, since `ssh -L` may forward another. A name that resolves here by DNS rebinding is none of these. */
const LOCAL_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?$/i;
const HEADERS = {
  "cache-control": "no-store",
  "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
};

const plain = (status: number, text: string): Response => ({ status, type: "text/plain", body: `${text}\n` });
const json = (body: string): Response => ({ status: 200, type: "application/json", body });

function refusalOf({ method, headers }: IncomingMessage, path: string): Response | null {
  const { host = "", origin, "sec-fetch-site": site = "none" } = headers;
  if (!LOCAL_HOST.test(host)) return plain(403, "The dashboard answers only as localhost, 127.0.0.1 or [::1].");
  if (method !== "GET" && method !== "HEAD")
    return { ...plain(405, "The dashboard is read-only."), headers: { allow: "GET, HEAD" } };
  const isForeign =
    !["none", "same-origin"].includes(String(site)) || (origin ?? `http://${host}`) !== `http://${host}`;
  // A link from elsewhere, such as a chat, may open the page, which holds no data itself.
  const isLink = path === "/" && headers["sec-fetch-dest"] === "document";
  return isForeign && !isLink ? plain(403, "The dashboard answers no other site.") : null;
}

function cannotListen(error: unknown, port: number): unknown {
  const fix = "Choose another with --port, or --port 0 for any free one.";
  if (codeOf(error) === "EADDRINUSE")
    return new InputError(`Port ${port} is in use, perhaps by another dashboard. ${fix}`);
  return codeOf(error) === "EACCES" ? new InputError(`You may not listen on port ${port}. ${fix}`) : error;
}

/** Serves the store on 127.0.0.1 until it is closed. It writes nothing, and the store need not exist yet. */
export async function serveDashboard(options: DashboardOptions = {}): Promise<Dashboard> {
  const { store = DEFAULT_STORE, port = DEFAULT_PORT, signal, invocation } = options;
  if (!Number.isInteger(port) || port < 0 || port > 65_535) throw new InputError("--port must be from 0 to 65535.");
  runsFolder(store);
  const view = viewStore(store);
  const answerer = createAnswerer(view, { trimming: TRIMMING, invocation, store: options.store });
  const cache = recent<{ stamp: string; body: string }>(MAX_CACHED_CHARACTERS, ({ body }) => body.length);
  const underWay = new Map<string, Promise<string>>();
  let shell: ReturnType<typeof dashboardHtml> | undefined;

  async function compute(key: string): Promise<string> {
    const query = routeOf(key);
    const stamp = await answerer.stamp(query).catch(() => null);
    const held = cache.get(key);
    if (held?.stamp === stamp) return held.body;
    const reply = await answerer.answer(query);
    const body = JSON.stringify(reply);
    // These are cheap, and their notices come and go with another program's lock.
    const isTransient = ["runs", "answers", "candidates"].includes(query.view) || "problem" in reply;
    if (stamp !== null && !isTransient) cache.set(key, { stamp, body });
    return body;
  }

  /**
   * Computes each page one request at a time, however fast a run changes. A later request waits its turn and then reads
   * the latest data.
   */
  function replyTo(key: string): Promise<string> {
    const reply = (underWay.get(key) ?? Promise.resolve()).then(() => compute(key));
    const forget = (): boolean => underWay.get(key) === reply && underWay.delete(key);
    underWay.set(key, reply);
    reply.then(forget, forget);
    return reply;
  }

  async function respond(request: IncomingMessage): Promise<Response> {
    const [, path = "", search = ""] = /^([^?]*)\??(.*)$/s.exec(request.url ?? "") ?? [];
    const refusal = refusalOf(request, path);
    if (refusal) return refusal;
    if (path === "/health") return json(JSON.stringify({ status: "ok" }));
    if (path === "/api/version") return json(JSON.stringify({ version: view.version() } satisfies Version));
    if (path === "/api") return json(await replyTo(queryKey(routeOf(search))));
    if (path !== "/") return plain(404, "There is nothing here. The dashboard is at /.");
    shell ??= dashboardHtml();
    const { html, policy } = await shell;
    return { status: 200, type: "text/html", body: html, headers: { "content-security-policy": policy } };
  }

  const server = createServer(async (request, response: ServerResponse) => {
    const { status, type, body, headers } = await respond(request).catch((error) => plain(500, messageOf(error)));
    const content = { "content-type": `${type}; charset=utf-8`, "content-length": Buffer.byteLength(body) };
    response.writeHead(status, { ...HEADERS, ...content, ...headers }).end(body);
  });
  await new Promise<void>((listening, failed) => {
    server.once("error", (error) => failed(cannotListen(error, port))).listen(port, "127.0.0.1", listening);
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const close = (): Promise<void> =>
    new Promise((closed) => {
      server.close(() => closed());
      server.closeAllConnections();
    });
  // Loading code stalls every request, so it is done before the address is given out. A failure is ignored here: it
  // happens again, and is reported, when a page needs that part.
  shell ??= dashboardHtml();
  await Promise.allSettled([shell, loadDuckDb(), import("vega"), import("vega-lite")]);
  if (signal?.aborted) await close();
  signal?.addEventListener("abort", close, { once: true });
  return { url, close };
}
