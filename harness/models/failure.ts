/** Why one attempt gave no reply. */
export interface Failure {
  /** `transient` is worth another attempt. `refused` is a request that would be refused again. */
  cause: "transient" | "key" | "quota" | "overflow" | "refused";
  status: number | null;
  /** One line for the user, with no key in it. */
  detail: string;
  retryAfterMs: number | null;
  /** The request held an image, and the model reads none. */
  blind?: true;
}

// Servers give these conditions no status of their own, and few give them a code, so their words must be matched.
const SPENT_QUOTA =
  /insufficient_quota|billing_hard_limit_reached|credit balance is too low|specified API usage limits/i;
const BAD_KEY = /API_KEY_INVALID|API key (not valid|expired)|pass a valid API key/i;
const RATE_LIMIT = /rate.?limit|tokens per min|too many requests/i;
const MODERATION = /flagged|moderation/i;
const OVERFLOW = new RegExp(
  [
    "context_length_exceeded",
    "prompt is too long",
    "exceed context limit",
    "maximum context length",
    "maximum model length",
    "exceeds the available context size",
    "exceed_context_size_error",
    "exceeds the context (window|length)",
    "input token count.{0,40}exceeds the maximum",
  ].join("|"),
  "i",
);
const NO_VISION = new RegExp(
  [
    "(image|vision|multi-?modal)( inputs?|s)? (is|are) not (supported|enabled)",
    "(not|n't) support (image|vision|multi-?modal)",
    "not a multi-?modal model",
    "no endpoints found that support image",
    "image_url is only supported",
    "unknown variant .image_url",
    "missing data required for image input",
    "at most 0 image",
  ].join("|"),
  "i",
);

function causeOf(status: number | null, body: string): Failure["cause"] {
  if (status === 402 || SPENT_QUOTA.test(body)) return "quota";
  if (status === 401) return "key";
  // A rate limit can speak of tokens and lengths too, so it is ruled out before an overflow.
  if (status === 429 || RATE_LIMIT.test(body)) return "transient";
  if (OVERFLOW.test(body)) return "overflow";
  if (status === 403) return MODERATION.test(body) ? "refused" : "key";
  if (status === 400 && BAD_KEY.test(body)) return "key";
  return status === null || status === 408 || status === 409 || status >= 500 ? "transient" : "refused";
}

/** The sentence inside an error body. Gemini wraps its errors in an array, and OpenRouter nests the provider's. */
function sentenceIn(body: unknown): string {
  if (typeof body !== "object" || body === null) return String(body ?? "");
  if (Array.isArray(body)) return body.map(sentenceIn).join("; ");
  const { error, message, detail, metadata } = body as Record<string, unknown>;
  const inner = message ?? error ?? detail;
  if (inner == null) return JSON.stringify(body);
  const raw = typeof metadata === "object" && metadata !== null && "raw" in metadata ? metadata.raw : null;
  return sentenceIn(inner) + (raw ? `: ${sentenceIn(raw)}` : "");
}

function retryAfterMs(headers: Headers | undefined): number | null {
  const milliseconds = Number.parseFloat(headers?.get("retry-after-ms") ?? "");
  const after = headers?.get("retry-after") ?? "";
  const wait = [milliseconds, after === "" ? Number.NaN : Number(after) * 1000, Date.parse(after) - Date.now()].find(
    Number.isFinite,
  );
  return wait === undefined ? null : Math.max(0, wait);
}

export function withoutKey(text: string, key: string | null): string {
  if (!key) return text;
  const forms = [key, JSON.stringify(key).slice(1, -1), encodeURIComponent(key)];
  return forms.reduce((clean, form) => clean.replaceAll(form, "[key]"), text);
}

/** The key goes before the cut, which could otherwise leave half of it. */
function oneLine(text: string, key: string | null): string {
  const line = withoutKey(text, key)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  return line.length > 400 ? `${line.slice(0, 400).toWellFormed()}…` : line;
}

/** An error that the server stated, with an HTTP status or inside a stream. */
export function statedFailure(
  status: number | null,
  body: unknown,
  headers: Headers | undefined,
  key: string | null,
): Failure {
  const location = headers?.get("location");
  const words = [status && `HTTP ${status}`, location && `moved to ${location}`, sentenceIn(body)];
  const text = JSON.stringify(body ?? "");
  // llama.cpp says this with a 500, which would otherwise be tried again.
  const blind = NO_VISION.test(text);
  return {
    cause: blind ? "refused" : causeOf(status, text),
    ...(blind && { blind }),
    status,
    detail: oneLine(words.filter(Boolean).join(": "), key),
    retryAfterMs: retryAfterMs(headers),
  };
}

/** Whether the endpoint may have billed the attempt: it was reached, and did not refuse. */
export function isLost({ status, detail }: Failure): boolean {
  return status === null && !/ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH/.test(detail);
}

/** A connection or stream that broke. Its text may quote the model, so nothing is read into it. */
export function brokenFailure(reason: string, key: string | null): Failure {
  return { cause: "transient", status: null, detail: oneLine(reason, key), retryAfterMs: null };
}
