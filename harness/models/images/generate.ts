import { z } from "zod";
import { LIMITS, shownLimit } from "../../../lib/input/limits.js";
import { retryOrThrow } from "../calls/retry.js";
import { chargeFor, priceOf } from "../cost/prices.js";
import { costSchema, reportedCost, unlessZero } from "../cost/usage.js";
import { type Charge, type ImageRequest, type ModelSource, NO_TOKENS, type Picture } from "../model.js";
import { count, maybe } from "../protocols/lenient.js";
import { withPermit } from "../rate-limits/permit.js";
import type { Target } from "../target.js";
import type { Failure } from "../transport/failure.js";
import type { HttpRequest, Transport } from "../transport/transport.js";
import { imageHeader } from "./image-header.js";

const answerSchema = z.object({
  data: z.array(z.object({ b64_json: z.string().nullish(), url: z.string().nullish() })),
});

const detailsSchema = maybe(z.object({ image_tokens: count }));
const billSchema = z.object({
  usage: costSchema.extend({
    input_tokens: count,
    output_tokens: count,
    input_tokens_details: detailsSchema,
    output_tokens_details: detailsSchema,
  }),
});

/** Whether the cost of an image from this model will be known. */
export function hasImagePrice(target: Target): boolean {
  return target.options.prices?.image !== undefined || priceOf(target, NO_TOKENS) !== null;
}

/** An endpoint that bills by the image counts no tokens, and then none were used. */
function chargeIn(json: unknown, target: Target): Charge {
  const usage = billSchema.safeParse(json).data?.usage;
  const output = usage?.output_tokens ?? 0;
  const tokens = unlessZero({ ...NO_TOKENS, input: usage?.input_tokens ?? 0, output });
  const units = {
    input_image_tokens: usage?.input_tokens_details?.image_tokens ?? 0,
    output_image_tokens: usage?.output_tokens_details?.image_tokens ?? output,
  };
  const { prices } = target.options;
  const isFree = prices?.input === 0 && prices.output === 0;
  const costUsd = (usage && reportedCost(usage)) ?? prices?.image ?? (isFree ? 0 : null);
  return { usage: tokens ?? NO_TOKENS, costUsd: chargeFor(target, { tokens, costUsd, units }).costUsd };
}

/** A failure that is not retried, because a retry would be billed again and end the same way. */
const unusable = (detail: string): Failure => ({ cause: "rejected", status: null, detail, retryAfterMs: null });

/** Whether it is this prompt or picture that was refused, so that another might do. */
function refusesContent({ cause, status, detail, lacks }: Failure): boolean {
  if (lacks || !["rejected", "refusal", "overflow"].includes(cause)) return false;
  const aboutModel = /(invalid|unknown|unsupported) model|\bmodel\b.{0,80}(does not exist|not found)/i.test(detail);
  return !aboutModel && [400, 403, 413, 415, 422, 451].includes(status ?? 0);
}

async function writeRequest(fields: Record<string, unknown>, source: ImageRequest["source"]): Promise<HttpRequest> {
  if (!source) return { path: "images/generations", body: JSON.stringify(fields) };
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value !== undefined) form.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  const file = new Blob([new Uint8Array(source.bytes)], { type: `image/${source.format}` });
  form.set("image", file, `image.${source.format}`);
  const encoded = new Response(form);
  const headers = { "content-type": encoded.headers.get("content-type") ?? "" };
  return { path: "images/edits", headers, body: Buffer.from(await encoded.arrayBuffer()) };
}

/** Makes and edits images at an OpenAI-compatible images endpoint. */
export function imageGenerator(transport: Transport, retries: number): NonNullable<ModelSource["generateImage"]> {
  const { target } = transport;
  const { model, baseUrl } = target;
  // OpenAI's GPT image models always answer in base64, and refuse to be asked to.
  let asksForBase64 = !model.startsWith("gpt-image");

  async function bytesIn(json: unknown, signal: AbortSignal): Promise<Buffer | Failure> {
    const { b64_json, url } = answerSchema.safeParse(json).data?.data[0] ?? {};
    const inline = b64_json || (url?.startsWith("data:") && url);
    if (inline) return Buffer.from(inline.replace(/^data:[^,]*,/, ""), "base64");
    if (!url || !URL.canParse(url, baseUrl.href)) return unusable("its answer holds no image");
    const link = new URL(url, baseUrl);
    if (link.origin !== baseUrl.origin) {
      return unusable("it gave a link to another origin, which is not followed. Make it answer with b64_json");
    }
    const answer = await transport.fetch({ path: link.href }, signal);
    return "cause" in answer ? unusable(`the link that it gave failed: ${answer.detail}`) : answer.bytes;
  }

  async function attempt(request: ImageRequest, signal: AbortSignal): Promise<Picture | Failure> {
    const { prompt, source } = request;
    const format = asksForBase64 ? "b64_json" : undefined;
    const fields = { ...request.fields, model, prompt, response_format: format };
    const answer = await transport.fetch(await writeRequest(fields, source), signal);
    if ("cause" in answer) {
      if (!format || answer.cause !== "rejected" || !answer.detail.includes("response_format")) return answer;
      asksForBase64 = false;
      return attempt(request, signal);
    }
    request.onCharge?.(chargeIn(answer.json, target));
    const bytes = await bytesIn(answer.json, signal);
    if ("cause" in bytes) return bytes;
    if (bytes.length > LIMITS.imageBytes) return unusable(`its image is over ${shownLimit("imageBytes")}`);
    const header = imageHeader(bytes);
    return header ? { ...header, bytes } : unusable("what it sent is not a whole PNG, JPEG or WebP image");
  }

  return async (request, signal) => {
    for (let attempts = 1; ; attempts++) {
      const answer = await withPermit(
        transport.permit,
        () => request.prompt,
        signal,
        () => attempt(request, signal),
      );
      if (!("cause" in answer)) return answer;
      if (refusesContent(answer)) return { refused: answer.detail };
      // The advice for a model that reads no images would mislead here.
      const failure = answer.lacks === "vision" ? { ...answer, lacks: undefined } : answer;
      await retryOrThrow(failure, target, { attempts, retries }, signal);
    }
  };
}
