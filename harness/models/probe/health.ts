import { z } from "zod";
import { messageOf } from "../../../lib/errors.js";
import type { Health } from "../model.js";
import type { Failure } from "../transport/failure.js";
import type { Document, Transport } from "../transport/transport.js";

type Answer = Document | Failure;

const ANSWER_MS = 3000;
/** llama.cpp reports its slots only between batches, which can be long. */
const SLOTS_MS = 1000;

const listSchema = z.object({ data: z.array(z.object({ owned_by: z.string().nullish() })) });
const progressSchema = z.object({ n_decoded: z.number() });
const slotsSchema = z.array(
  z.object({
    is_processing: z.boolean(),
    next_token: z.union([progressSchema, z.array(progressSchema)]).optional(),
  }),
);

function healthFrom(answer: Answer): Health {
  if (!("cause" in answer)) return { ok: true, detail: "the server is up" };
  // Not every server lists its models, and one that says so is up.
  if (answer.cause === "rejected" && Number(answer.status) >= 400) {
    return { ok: true, detail: `the server answers (HTTP ${answer.status})` };
  }
  return { ok: false, detail: answer.detail };
}

function progressIn(answer: Answer): string | null {
  const slots = slotsSchema.safeParse("json" in answer && answer.json).data;
  if (!slots) return null;
  const busy = slots.filter((slot) => slot.is_processing);
  if (busy.length === 0) return "idle";
  const tokens = busy.flatMap((slot) => slot.next_token ?? []).reduce((sum, next) => sum + next.n_decoded, 0);
  const doing = tokens > 0 ? `${tokens} tokens written` : "reading the prompt";
  return `${busy.length} of ${slots.length} slots busy, ${doing}`;
}

/** Asks a server how it is. It never throws. */
export async function healthOf(transport: Transport, signal: AbortSignal): Promise<Health> {
  const get = (path: string, ms = ANSWER_MS): Promise<Answer> =>
    transport.fetch({ path }, AbortSignal.any([signal, AbortSignal.timeout(ms)])).catch(() => {
      signal.throwIfAborted();
      return transport.failure(`no answer in ${ms} ms`);
    });
  try {
    if (transport.target.server !== "llama.cpp") {
      const listing = await get("models");
      const models = listSchema.safeParse("json" in listing && listing.json).data?.data;
      if (!models?.some(({ owned_by }) => owned_by === "llamacpp")) return healthFrom(listing);
    }
    const health = healthFrom(await get("../health"));
    const progress = health.ok && progressIn(await get("../slots", SLOTS_MS));
    return progress ? { ok: true, detail: `${health.detail}, ${progress}` } : health;
  } catch (error) {
    return { ok: false, detail: signal.aborted ? "the check was given up" : messageOf(error) };
  }
}
