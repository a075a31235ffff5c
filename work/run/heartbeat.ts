import type { ModelSource } from "../../harness/models/model.js";
import type { WorkEvent } from "../events.js";

const BEAT_MS = 15_000;

export interface Heartbeat {
  /** Passes an event on, and counts it as a sign of life. */
  tell(event: WorkEvent): void;
  /** The model that is being waited for, if any. */
  awaiting(source: ModelSource | null): void;
  stop(): void;
}

/** Tells of each long silence, with what the endpoint says of itself. */
export function startHeartbeat(onWork: (event: WorkEvent) => void, beatMs = BEAT_MS): Heartbeat {
  const stopping = new AbortController();
  let role = "harness";
  let since = performance.now();
  let awaited: ModelSource | null = null;
  const timer = setInterval(async () => {
    const silence = since;
    const health = (await awaited?.health?.(stopping.signal)) ?? null;
    if (stopping.signal.aborted || silence !== since) return;
    onWork({ kind: "heartbeat", role, seconds: Math.round((performance.now() - since) / 1000), health });
  }, beatMs);
  return {
    tell(event) {
      if (event.kind === "turn") role = event.role;
      if (event.kind === "event") role = event.event.role;
      since = performance.now();
      if (!stopping.signal.aborted) timer.refresh();
      onWork(event);
    },
    awaiting(source) {
      awaited = source;
    },
    stop() {
      stopping.abort();
      clearInterval(timer);
    },
  };
}
