import type { TrajectoryEvent } from "../harness/loop/events.js";
import type { Delta, Health } from "../harness/models/model.js";
import type { Closed } from "../harness/workflow/items/progress.js";

/** What `work` tells whoever is watching. Only `event` goes into the transcript. */
export type WorkEvent =
  /** A role is about to be called. `item` is null before the first is taken, and while the next is being chosen. */
  | { kind: "turn"; role: string; model: string; item: { id: string; title: string } | null; attempt: number | null }
  | { kind: "delta"; role: string; delta: Delta }
  | { kind: "event"; event: TrajectoryEvent }
  /** A model call or a command has been silent this long. `health` is null unless a model is being waited for. */
  | { kind: "heartbeat"; role: string; seconds: number; health: Health | null }
  | { kind: "closed"; closed: Closed }
  | { kind: "commit"; commit: string; subject: string };
