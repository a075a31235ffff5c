import { setTimeout as sleep } from "node:timers/promises";
import type { BaseCalls } from "../../benchmark/trial/work.js";
import type { CallCache } from "../../harness/gateway/recording.js";
import { hashOnce } from "../../harness/loop/messages.js";
import type { Charge, Completion, ModelRequest, Reply } from "../../harness/models/model.js";
import type { Sandbox } from "../../harness/sandboxes/sandbox.js";
import { canonicalJson, hashBytes } from "../../lib/hash.js";
import { maskTestTimes } from "../../lib/text/test-times.js";
import { type Replay, takeRecorded } from "./replay.js";

/** The model replies and tool outputs of one scope. A scope is a sibling group, or one trial that shares with none. */
export interface ReplayCache {
  replies: Map<string, Reply>;
  /** The replies that came through the gateway, as the endpoint sent them. They have the keys of `replies`. */
  recordings: Map<string, string>;
  outputs: Map<string, string>;
}

export interface ForkListener {
  /** Told of each request, in order. */
  onRequest(key: string): void;
  /** Both are called before the trial goes on, so that the journal never lacks what a model has seen. */
  onReply(key: string, reply: Reply): void;
  onOutput(key: string, text: string): void;
  /** Told of a call that was paid for and gave no reply to share. */
  onCharge(charge: Charge): void;
}

/** A request that was recorded and has no reply did not fit the model's context. */
const OVERFLOW: Completion = { kind: "overflow", detail: "It did not fit in the earlier attempt.", durationMs: 0 };

/** Everything that the server would see and that can differ between siblings. */
function contentOf({ messages, tools, ...settings }: ModelRequest): string {
  return hashOnce(tools) + canonicalJson(settings) + messages.map(hashOnce).join("");
}

/** Gives the same content a new key each time it recurs, so that a repeated request samples a new reply. */
function occurrenceKeys(taken = new Set<string>()): (content: string) => string {
  return (content) => {
    const hash = hashBytes(content);
    let count = 1;
    while (taken.has(`${hash}.${count}`)) count++;
    taken.add(`${hash}.${count}`);
    return `${hash}.${count}`;
  };
}

/**
 * Wraps one trial's model and tools, beneath all middleware. A request that its scope has made before gets the same
 * reply and no call, so siblings are one trajectory until the harness change alters what the model sees. Tools always
 * run, in the trial's own sandbox. Where `replay` has an earlier attempt's work, its replies come in order whatever the
 * tools print, since a fresh reply would be a second chance.
 */
export function forked(
  { model, runTool }: BaseCalls,
  sandbox: Sandbox,
  cache: ReplayCache,
  listener: ForkListener,
  replay: () => Replay | undefined = () => undefined,
): BaseCalls {
  const keyOf = occurrenceKeys();
  let latestRequest = "";
  return {
    model: {
      async complete(request, signal) {
        const own = keyOf(contentOf(request));
        const earlier = replay();
        const key = earlier ? takeRecorded(earlier, own, cache.replies) : own;
        latestRequest = key;
        listener.onRequest(key);
        const shared = cache.replies.get(key);
        if (shared) {
          // If the agent started a server, give it as long to come up as it had while the sibling waited for this
          // reply.
          if (await sandbox.hasBackground()) await sleep(shared.durationMs, undefined, { signal });
          return { ...shared, shared: true };
        }
        if (earlier?.ending) return { ...OVERFLOW, shared: true };
        const completion = await model.complete(request, signal);
        if (completion.kind !== "reply") {
          if (completion.charge) listener.onCharge(completion.charge);
          return completion;
        }
        listener.onReply(key, completion);
        cache.replies.set(key, completion);
        return completion;
      },
    },
    async runTool(tool, input, signal) {
      const result = await runTool(tool, input, signal);
      // Only a command runs tests. In a file, the same line is content, and the model may need it exactly.
      const masked = result.process ? maskTestTimes(result.text) : result.text;
      if (masked === result.text) return result;
      const key = keyOf(latestRequest + masked);
      const shown = cache.outputs.get(key);
      if (shown !== undefined) return { ...result, text: shown };
      listener.onOutput(key, result.text);
      cache.outputs.set(key, result.text);
      return result;
    },
  };
}

/** Gives one trial's gateways the replies of its scope. `requests` holds the keys of its calls, less those that failed. */
export function forkedCalls(cache: ReplayCache, requests: string[]): CallCache {
  const taken = new Set<string>();
  const keyOf = occurrenceKeys(taken);
  return {
    reserve(content) {
      const key = keyOf(content);
      requests.push(key);
      const reply = cache.replies.get(key);
      const recording = cache.recordings.get(key);
      return { key, ...(reply && recording && { recorded: { recording, durationMs: reply.durationMs } }) };
    },
    release(key) {
      taken.delete(key);
      requests.splice(requests.indexOf(key), 1);
    },
  };
}

/**
 * A CLI's parallel calls arrive in any order. Sorting them as their replies were bought gives siblings that made the same
 * calls the same list. A request with no reply stays behind the one before it.
 */
export function inOrderBought(requests: readonly string[], { replies, recordings }: ReplayCache): string[] {
  if (!requests.some((key) => recordings.has(key))) return [...requests];
  const places = new Map([...replies.keys()].map((key, at) => [key, at]));
  let place = -1;
  const placed = requests.map((key) => {
    place = places.get(key) ?? place;
    return { key, place };
  });
  return placed.sort((a, b) => a.place - b.place).map(({ key }) => key);
}

/** The first step, from 1, that a trial shares with none of the others; null if one of them is the same throughout. */
export function forkStep(own: readonly string[], others: readonly (readonly string[])[]): number | null {
  let longest = 0;
  for (const other of others) {
    let common = 0;
    while (common < own.length && own[common] === other[common]) common++;
    if (common === own.length && common === other.length) return null;
    longest = Math.max(longest, common);
  }
  return others.length > 0 ? longest + 1 : null;
}
