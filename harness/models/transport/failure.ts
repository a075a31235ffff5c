import { codeOf, messageOf } from "../../../lib/errors.js";
import { isObject } from "../../../lib/is-object.js";
import * as wordings from "./error-wordings.js";

/** Why one attempt gave no reply. */
export interface Failure {
  /**
   * `transient` is worth another attempt, and `rejected` is a request that would be rejected again. `overflow`,
   * `refusal` (a content policy) and `malformed` (the model's own broken tool call) are outcomes of the agent's work.
   */
  cause: "transient" | "key" | "quota" | "rejected" | "overflow" | "refusal" | "malformed";
  status: number | null;
  /** One line for the user, with no key in it. */
  detail: string;
  retryAfterMs: number | null;
  /** What the endpoint turned out not to have, where that is known. It decides the advice. */
  lacks?: "vision" | "tools" | "protocol" | "trusted-certificate";
  /** The endpoint was reached and did not reject the call, so it may have billed it. */
  mayBeBilled?: boolean;
}

/** Takes the secrets out of a text. */
type Conceal = (text: string) => string;

/** Thrown where an error that the server stated has to pass through other code. */
export class StatedError extends Error {
  readonly status: number | null;
  readonly body: unknown;
  readonly headers: Headers | undefined;

  constructor(status: number | null, body: unknown, headers?: Headers) {
    super("The endpoint stated an error.");
    this.status = status;
    this.body = body;
    this.headers = headers;
  }
}

/** These fields quote the request or the model, whose words say nothing about the error. */
const QUOTING_FIELDS = ["input", "failed_generation", "flagged_input"];
/** Bedrock says 424 for its model's fault, Groq 498 for a full tier, and Google 499 for a call that it cancelled. */
const TRANSIENT_CLIENT_STATUSES = [408, 409, 424, 425, 498, 499];
const NEVER_CONNECTED = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "EHOSTUNREACH", "ENETUNREACH"];
const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, milli: 1, s: 1000, m: 60_000, h: 3_600_000 };
const UNKNOWN_AUTHORITY = /SELF_SIGNED_CERT|UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)|CERT_UNTRUSTED/;
const BAD_TLS = /^(CERT_|ERR_TLS_CERT_|ERR_SSL_WRONG_VERSION)/;

function stringsIn(body: unknown): string[] {
  if (typeof body === "string") return [body];
  if (typeof body !== "object" || body === null) return [];
  return Object.entries(body).flatMap(([name, value]) => (QUOTING_FIELDS.includes(name) ? [] : stringsIn(value)));
}

function causeOf(status: number | null, text: string, asksToWait: boolean): Failure["cause"] {
  if (status === 401) return "key";
  // This comes early because such an error quotes the model, which may have written anything.
  if (status !== 429 && wordings.MALFORMED_CALL.test(text)) return "malformed";
  if (status === 402) return asksToWait || wordings.RESERVED_CREDIT.test(text) ? "transient" : "quota";
  if (wordings.SPENT_QUOTA.test(text)) return "quota";
  if ([null, 400, 403].includes(status) && wordings.BAD_KEY.test(text)) return "key";
  if ([400, 422].includes(status ?? 0) && wordings.UNKNOWN_FIELD.test(text)) return "rejected";
  // A rate limit can speak of tokens and lengths too, so it is ruled out before an overflow.
  if (status === 429 || wordings.RATE_LIMIT.test(text)) return "transient";
  if (wordings.saysOverflow(text, status)) return "overflow";
  if (wordings.PLAIN_REFUSAL.test(text)) return "refusal";
  if ([null, 400, 403, 422, 451].includes(status) && wordings.saysRefusal(text)) return "refusal";
  if (status === 403) return "key";
  if (status === null) return wordings.INVALID_REQUEST.test(text) ? "rejected" : "transient";
  return status >= 500 || TRANSIENT_CLIENT_STATUSES.includes(status) ? "transient" : "rejected";
}

function missingFeature(status: number | null, text: string): Failure["lacks"] {
  if (wordings.NO_VISION.test(text)) return "vision";
  if (wordings.NO_TOOLS.test(text)) return "tools";
  if (status === 404 || status === 405 || status === 501 || wordings.UNKNOWN_PATH.test(text)) return "protocol";
  return undefined;
}

/** The sentence inside an error body. Gemini wraps its errors in an array, and OpenRouter nests the provider's. */
function sentenceIn(body: unknown): string {
  if (Array.isArray(body)) return body.map(sentenceIn).join("; ");
  if (!isObject(body)) return String(body ?? "");
  const inner = body.message ?? body.error ?? body.detail;
  if (inner == null) return JSON.stringify(body);
  const raw = isObject(body.metadata) ? body.metadata.raw : null;
  return sentenceIn(inner) + (raw ? `: ${sentenceIn(raw)}` : "");
}

/** Gemini and OpenRouter state the wait in a field of the body, and OpenAI and Groq in its sentence. */
function waitInBody(body: unknown): number {
  const json = JSON.stringify(body ?? "");
  const field = /(?:retryDelay|retry.after)\\*"\s*:\s*\\*"?(\d+(?:\.\d+)?)s?[\\",}]/i.exec(json);
  if (field) return Number(field[1]) * 1000;
  const duration = /(?:retry|try again) (?:in|after) ((?:\d+(?:\.\d+)? ?[hms][a-z]* ?){1,3})/i.exec(json)?.[1];
  if (!duration) return Number.NaN;
  const parts = [...duration.toLowerCase().matchAll(/([\d.]+) ?(ms|milli|[hms])/g)];
  return parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? Number.NaN), 0);
}

function retryAfterMs(body: unknown, headers: Headers | undefined): number | null {
  const after = headers?.get("retry-after") ?? "";
  const wait = [
    Number.parseFloat(headers?.get("retry-after-ms") ?? ""),
    after === "" ? Number.NaN : Number(after) * 1000,
    Date.parse(after) - Date.now(),
    waitInBody(body),
  ].find(Number.isFinite);
  return wait === undefined ? null : Math.max(0, wait);
}

/** Redacts before truncating, because truncating first could leave half of a key. */
function oneLine(text: string, conceal: Conceal): string {
  const line = conceal(text)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  return line.length > 400 ? `${line.slice(0, 400).toWellFormed()}…` : line;
}

/** An error that the server stated, with an HTTP status or inside a stream. */
function statedFailure({ status, body, headers }: StatedError, conceal: Conceal): Failure {
  const location = headers?.get("location");
  const words = [status && `HTTP ${status}`, location && `moved to ${location}`, sentenceIn(body)];
  const text = stringsIn(body)
    .join("\n")
    .replace(/https?:\/\/[^\s"']+/g, "")
    .replaceAll("_", " ");
  const wait = retryAfterMs(body, headers);
  const cause = causeOf(status, text, wait !== null);
  // llama.cpp states a missing feature with a 500, which would otherwise be tried again.
  const isUnexplained = cause === "rejected" || (cause === "transient" && [null, 500, 501].includes(status));
  const lacks = isUnexplained ? missingFeature(status, text) : undefined;
  return {
    cause: lacks ? "rejected" : cause,
    status,
    detail: oneLine(words.filter(Boolean).join(": "), conceal),
    retryAfterMs: wait,
    lacks,
    // An error with no headers came inside a stream, so the model may have begun its reply.
    mayBeBilled: status === null || cause === "malformed" || (cause === "transient" && !headers),
  };
}

/** Judges what an attempt threw. Unless the server stated it, its text may quote the model, and is not searched. */
export function failureFrom(error: unknown, conceal: Conceal): Failure {
  if (error instanceof StatedError) return statedFailure(error, conceal);
  const code = codeOf(error) ?? "";
  // A parser's message quotes a few characters of the text, which could be part of an echoed key.
  const reason = error instanceof SyntaxError ? "it sent something that is not JSON" : messageOf(error);
  const detail = oneLine(reason || code || "the connection failed", conceal);
  const failure = { status: null, detail, retryAfterMs: null };
  if (UNKNOWN_AUTHORITY.test(code)) return { ...failure, cause: "rejected", lacks: "trusted-certificate" };
  if (BAD_TLS.test(code)) return { ...failure, cause: "rejected" };
  return { ...failure, cause: "transient", mayBeBilled: !NEVER_CONNECTED.includes(code) };
}
