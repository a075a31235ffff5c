import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync, gzipSync } from "node:zlib";
import type { Transport } from "../models/transport/transport.js";

/** An endpoint's response in its own protocol, without any secret. Each event has the time at which it arrived. */
export interface Recording {
  status: number;
  headers: Record<string, string>;
  events: { atMs: number; text: string }[];
}

/** A reply that was bought before, with its packed recording. */
export interface RecordedCall {
  recording: string;
  durationMs: number;
}

/** The replies that a trial may take from its siblings, or from its own earlier attempts. */
export interface CallCache {
  /** Gives the request its key, and the reply if one was recorded under that key. */
  reserve(content: string): { key: string; recorded?: RecordedCall };
  /** Frees the key of a request that got no answer, so that the CLI's next try has the same key. */
  release(key: string): void;
}

/** A stream wraps each token in much the same JSON, so a recording is stored compressed. */
export function packRecording(recording: Recording): string {
  return gzipSync(JSON.stringify(recording)).toString("base64");
}

/**
 * A transport that answers from a recording, at the pace of the real reply. A CLI's time limit, its parallel calls and
 * the processes that it has started all run on the wall clock, so a faster reply would change the trial.
 */
export function replaying(transport: Transport, { recording, durationMs }: RecordedCall): Transport {
  const { status, headers, events }: Recording = JSON.parse(gunzipSync(Buffer.from(recording, "base64")).toString());
  return {
    ...transport,
    async send(_request, signal) {
      const started = performance.now();
      async function waitUntil(atMs: number): Promise<void> {
        const leftMs = started + atMs - performance.now();
        if (leftMs > 0) await sleep(leftMs, undefined, { signal });
      }
      async function* body(): AsyncGenerator<Buffer> {
        for (const { atMs, text } of events) {
          await waitUntil(atMs);
          yield Buffer.from(text);
        }
        await waitUntil(durationMs);
      }
      return { status, headers: new Headers(headers), body: body() };
    },
  };
}
