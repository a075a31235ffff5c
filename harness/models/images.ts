import { z } from "zod";
import { MOST, shownLimit } from "../input-limits.js";
import type { Connection, Sending } from "./connection.js";
import type { Failure } from "./failure.js";
import { imageHeader } from "./image-header.js";
import type { ImageRequest, Picture } from "./model.js";
import type { Target } from "./target.js";

const answerSchema = z.object({
  data: z.array(z.object({ b64_json: z.string().nullish(), url: z.string().nullish() })),
});

/** Asking again would be paid for again, and end the same way. */
const unusable = (detail: string): Failure => ({ cause: "refused", status: null, detail, retryAfterMs: null });

/** Whether it is this prompt or picture that was refused, so that another might do. */
export function refusesContent({ cause, status, detail, blind }: Failure): boolean {
  if (blind || (cause !== "refused" && cause !== "overflow")) return false;
  const aboutModel = /(invalid|unknown|unsupported) model|\bmodel\b.{0,80}(does not exist|not found)/i.test(detail);
  return !aboutModel && [400, 403, 413, 415, 422, 451].includes(status ?? 0);
}

async function encode(fields: Record<string, unknown>, source: ImageRequest["source"]): Promise<Sending["body"]> {
  if (!source) return { type: "application/json", bytes: Buffer.from(JSON.stringify(fields)) };
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value !== undefined) form.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  const file = new Blob([new Uint8Array(source.bytes)], { type: `image/${source.format}` });
  form.set("image", file, `image.${source.format}`);
  const encoded = new Response(form);
  return { type: encoded.headers.get("content-type") ?? "", bytes: Buffer.from(await encoded.arrayBuffer()) };
}

/** One attempt at an OpenAI-compatible images endpoint. */
export function imageAttempt({
  model,
  baseUrl,
}: Target): (connection: Connection, request: ImageRequest, signal: AbortSignal) => Promise<Picture | Failure> {
  // OpenAI's GPT image models always answer in base64, and refuse to be asked to.
  let asksForBase64 = !model.startsWith("gpt-image");

  async function bytesIn(json: unknown, { send }: Connection, signal: AbortSignal): Promise<Buffer | Failure> {
    const { b64_json, url } = answerSchema.safeParse(json).data?.data[0] ?? {};
    const inline = b64_json || (url?.startsWith("data:") && url);
    if (inline) return Buffer.from(inline.replace(/^data:[^,]*,/, ""), "base64");
    if (!url || !URL.canParse(url, baseUrl.href)) return unusable("its answer holds no image");
    const link = new URL(url, baseUrl);
    if (link.origin !== baseUrl.origin) {
      return unusable("it gave a link to another origin, which is not followed. Make it answer with b64_json");
    }
    const answer = await send(link.href, signal);
    return "cause" in answer ? unusable(`the link that it gave failed: ${answer.detail}`) : answer.bytes;
  }

  return async function attempt(connection, request, signal) {
    const { prompt, source } = request;
    const format = asksForBase64 ? "b64_json" : undefined;
    const body = await encode({ ...request.fields, model, prompt, response_format: format }, source);
    const answer = await connection.send(source ? "images/edits" : "images/generations", signal, { body });
    if ("cause" in answer) {
      if (!format || answer.cause !== "refused" || !answer.detail.includes("response_format")) return answer;
      asksForBase64 = false;
      return attempt(connection, request, signal);
    }
    const bytes = await bytesIn(answer.json, connection, signal);
    if ("cause" in bytes) return bytes;
    if (bytes.length > MOST.imageBytes) return unusable(`its image is over ${shownLimit("imageBytes")}`);
    const header = imageHeader(bytes);
    return header ? { ...header, bytes } : unusable("what it sent is not a whole PNG, JPEG or WebP image");
  };
}
