import { useEffect, useState } from "preact/hooks";
import { type Choice, choicesOf, type Pages, type Reply, SAME_ARM, type Version } from "../pages.js";
import { type Query, queryKey, routeOf } from "../routes.js";

export { navigate, replaceRoute } from "./route.js";

const POLL_MS = 1000;
const MAX_CACHED = 24;
const GONE = "The dashboard's server does not answer. Start it again, and this page will carry on.";
const LEFT_OUT = "This file does not hold that page. Whoever has the store can open it with harness-lab dashboard.";

const table = document.getElementById("replies");
/** A single file, with no server behind it. */
export const isSnapshot = table !== null;

interface Server {
  /** Goes up whenever the pages may be out of date. */
  epoch: number;
  gone: boolean;
}

interface CacheEntry {
  epoch: number;
  text: string;
  reply: Reply<unknown>;
}

let packed: Record<string, string> | undefined;
let server: Server = { epoch: 0, gone: false };
const listeners = new Set<(server: Server) => void>();
const cache = new Map<string, CacheEntry>();
const inFlight = new Map<string, Promise<void>>();

function announce(next: Server): void {
  server = next;
  for (const listener of listeners) listener(next);
}

function unpack(base64: string): Promise<string> {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

/** The file holds a report under the fewest settings that lead to it, and a link can name more. */
async function readFromFile(key: string): Promise<string> {
  packed ??= JSON.parse(table?.textContent ?? "{}") as Record<string, string>;
  const exact = packed[key];
  if (exact !== undefined) return unpack(exact);
  const wanted = routeOf(key);
  let menus: Choice[] | undefined;
  for (const [other, base64] of wanted.view === "trial" ? [] : Object.entries(packed)) {
    const held = routeOf(other);
    if (held.view !== wanted.view || held.run !== wanted.run) continue;
    const text = await unpack(base64);
    const choices = choicesOf(JSON.parse(text));
    const agrees = ({ key: name, value }: Choice) => !wanted[name] || wanted[name] === (held[name] ?? value);
    if (choices.every(agrees)) return text;
    menus ??= choices;
  }
  const isSameArm = wanted.control !== undefined && wanted.control === wanted.treatment;
  return JSON.stringify({ problem: isSameArm ? SAME_ARM : LEFT_OUT, choices: menus });
}

async function ask(key: string): Promise<string> {
  const response = await fetch(`/api?${key}`);
  const text = await response.text();
  return response.headers.get("content-type")?.includes("json") ? text : JSON.stringify({ problem: text });
}

async function load(key: string): Promise<void> {
  const { epoch } = server;
  const before = cache.get(key);
  let next: CacheEntry;
  try {
    const text = await (isSnapshot ? readFromFile(key) : ask(key));
    // An unchanged page keeps its identity, so nothing that was derived from it is redone.
    next = { epoch, text, reply: text === before?.text ? before.reply : (JSON.parse(text) as Reply<unknown>) };
  } catch {
    const problem = isSnapshot ? "This file is damaged. Ask for it again." : GONE;
    next = { text: "", reply: { problem }, ...before, epoch };
    if (!isSnapshot) announce({ ...server, gone: true });
  }
  cache.delete(key);
  cache.set(key, next);
  for (const oldest of [...cache.keys()].slice(0, -MAX_CACHED)) cache.delete(oldest);
}

/** One request for a page at a time, so that a slow analysis of a busy run does not pile up. */
async function refresh(key: string, epoch: number): Promise<CacheEntry> {
  for (;;) {
    const have = cache.get(key);
    if (have && have.epoch >= epoch) return have;
    const loading = inFlight.get(key) ?? load(key).finally(() => inFlight.delete(key));
    inFlight.set(key, loading);
    await loading;
  }
}

/** Takes the reply that is held for one query as that of another, which is known to have the same. */
export function shareReply(from: Query, to: Query): void {
  const entry = cache.get(queryKey(from));
  if (entry) cache.set(queryKey(to), entry);
}

/** Follows the store for as long as the page is open. */
export async function followServer(): Promise<void> {
  let known: string | undefined;
  while (!isSnapshot) {
    try {
      if (!document.hidden || known === undefined) {
        const { version } = (await (await fetch("/api/version")).json()) as Version;
        if (server.gone || (known !== undefined && version !== known))
          announce({ epoch: server.epoch + 1, gone: false });
        known = version;
      }
    } catch {
      if (!server.gone) announce({ ...server, gone: true });
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

export function useServer(): Server {
  const [, setSeen] = useState(server);
  useEffect(() => {
    listeners.add(setSeen);
    setSeen(server);
    return () => {
      listeners.delete(setSeen);
    };
  }, []);
  return server;
}

/**
 * A query's reply: undefined while it first loads, or when there is no query.
 * When the store changes the old reply stays until the new one is there, so nothing is unmounted.
 */
export function usePage<Q extends Query>(query: Q | null | undefined): Reply<Pages[Q["view"]]> | undefined {
  const key = query ? queryKey(query) : null;
  const { epoch } = useServer();
  const [shown, setShown] = useState<{ key: string; reply: Reply<unknown> }>();
  useEffect(() => {
    if (key === null) return;
    let wanted = true;
    // Show the reply even if the store has changed since: on a busy run, a slow page would otherwise never appear.
    const show = ({ reply }: CacheEntry) => setShown((old) => (wanted || old?.key === key ? { key, reply } : old));
    void refresh(key, epoch).then(show);
    return () => {
      wanted = false;
    };
  }, [key, epoch]);
  if (key === null) return undefined;
  const reply = cache.get(key)?.reply ?? (shown?.key === key ? shown.reply : undefined);
  return reply as Reply<Pages[Q["view"]]> | undefined;
}
