import type { TrialRecord } from "../../../store/journal/records.js";
import { headOf, type RunState } from "../../run/run-state.js";
import type { QueueMessage } from "../protocol.js";

/**
 * Returns the record that the journal should store for a message, if any. Each stored record names its message, and is
 * accepted only directly after the record that it was written to follow. So duplicates are dropped, whichever
 * coordinator reads them. A worker whose group has moved on is `fenced`: only its spend is stored.
 */
export function admissible(
  { record, delivery, number, after }: QueueMessage & { kind: "record" },
  state: RunState,
  holder: string | undefined,
): { record: TrialRecord | null; fenced: boolean } {
  if (number <= (state.messages.get(delivery) ?? 0)) return { record: null, fenced: false };
  const via = `${delivery}:${number}`;
  if (after === headOf(state, record.group) && (holder ?? delivery) === delivery)
    return { record: { ...record, via }, fenced: false };
  if (record.type === "lost" || record.type === "charge")
    return { record: { ...record, via, late: true }, fenced: true };
  // A late reply gets a scope of its own, so that no trial replays it.
  return { record: record.type === "reply" ? { ...record, via, scope: delivery, late: true } : null, fenced: true };
}
