import type { ModelSource } from "../../harness/models/model.js";
import type { WorkEvent } from "../events.js";

const INTERVAL_MS = 15_000;

export interface Heartbeat {
  /** Passes an event on, and counts it as a sign of life. */
  emit(event: WorkEvent): void;
  /** The model that is being waited for, if any. */
  awaiting(source: ModelSource | null): void;
  stop(): void;
}

/** Emits a heartbeat event during each long silence, with the health that the model's endpoint reports. */
export function startHeartbeat(onWork: (event: WorkEvent) => void, intervalMs = INTERVAL_MS): Heartbeat {
  const stopping = new AbortController();
  let role = "harness";
  let lastEventAt = performance.now();
  let awaited: ModelSource | null = null;
  const timer = setInterval(async () => {
    const silenceStart = lastEventAt;
    const health = (await awaited?.health?.(stopping.signal)) ?? null;
    if (stopping.signal.aborted || silenceStart !== lastEventAt) return;
    onWork({ kind: "heartbeat", role, seconds: Math.round((performance.now() - lastEventAt) / 1000), health });
  }, intervalMs);
  return {
    emit(event) {
      if (event.kind === "turn") role = event.role;
      if (event.kind === "event") role = event.event.role;
      lastEventAt = performance.now();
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
