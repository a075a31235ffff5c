import type { Delta, ModelRequest } from "../model.js";
import type { Body } from "../protocols/protocol.js";
import { PROTOCOLS, type ProtocolName } from "../protocols/registry.js";
import { withPermit } from "../rate-limits/permit.js";
import { emptyDraft } from "../replies/draft.js";
import type { Failure } from "../transport/failure.js";
import type { Transport } from "../transport/transport.js";
import { type Attempt, attemptCall, type Call } from "./attempt.js";
import { optionalFieldsFor } from "./optional-fields.js";
import { withValidState } from "./provider-state.js";
import { withSettings } from "./request-body.js";
import { retryOrThrow } from "./retry.js";

export interface CallOptions {
  signal: AbortSignal;
  /** Extra attempts after a transient failure. With null, the first such failure is returned. */
  retries: number | null;
  headers?: Record<string, string>;
  /** Gives up an attempt after this long. The wait for a lease or a rate limit does not count. */
  deadlineSeconds?: number;
  onDelta?(delta: Delta): void;
  /** Told of each attempt that failed and may have been billed. */
  onLost?(detail: string): void;
}

/** Calls one model in one protocol. The failure that it returns, if any, is one that no further attempt would fix. */
export type Caller = (request: ModelRequest, options: CallOptions) => Promise<Attempt>;

export function callerFor(transport: Transport, name: ProtocolName, onWarning?: (message: string) => void): Caller {
  const { target } = transport;
  const protocol = PROTOCOLS[name];
  const { client } = protocol;
  const optionalFields = client && optionalFieldsFor(protocol, client, target, onWarning);

  function writeCall(request: ModelRequest, fields: Body[] | undefined): Call {
    const messages = withValidState(request, target, client?.bindsReasoning(target.model) ?? false);
    const { path, body } = protocol.writeRequest({ messages, tools: request.tools }, target);
    const settings = { maxOutputTokens: request.maxOutputTokens, fields };
    return { protocol: name, path, body: withSettings(protocol, body, target, settings) };
  }

  /** Keeps a quirk that the failure reveals, for all later calls. False if the failed call was written with it. */
  function learnQuirk(failure: Failure, written: object = {}): boolean {
    const quirk = failure.cause === "rejected" ? client?.quirkBehind?.(failure) : undefined;
    if (!quirk || Object.keys(quirk).every((key) => key in written)) return false;
    target.options = { ...target.options, quirks: { ...target.options.quirks, ...quirk } };
    return true;
  }

  async function attempt(call: Call, { signal, deadlineSeconds, onDelta, onLost }: CallOptions): Promise<Attempt> {
    const deadline = deadlineSeconds === undefined ? undefined : AbortSignal.timeout(deadlineSeconds * 1000);
    try {
      return await attemptCall(transport, call, deadline ? AbortSignal.any([signal, deadline]) : signal, onDelta);
    } catch (error) {
      onLost?.("it was given up");
      if (signal.aborted || !deadline?.aborted) throw error;
      const failure = transport.failure(`it did not answer within ${deadlineSeconds} s`);
      return { draft: emptyDraft(), failure, durationMs: Number(deadlineSeconds) * 1000 };
    }
  }

  return async (request, options) => {
    const { signal, retries, headers, onDelta, onLost } = options;
    const optional = optionalFields?.(request);
    for (let attempts = 1; ; ) {
      signal.throwIfAborted();
      const { quirks } = target.options;
      const call = { ...writeCall(request, optional?.current()), headers };
      const result = await withPermit(
        transport.permit,
        () => JSON.stringify(call.body),
        signal,
        () => attempt(call, options),
        ({ draft }) => draft.usage?.tokens ?? null,
      );
      const { failure } = result;
      if (!failure) {
        optional?.accepted();
        return result;
      }
      if (failure.mayBeBilled) onLost?.(failure.detail);
      const hasOtherForm = learnQuirk(failure, quirks) || optional?.fallBack(failure, attempts > (retries ?? 0));
      if (!hasOtherForm) {
        if (failure.cause !== "transient" || retries === null) return result;
        await retryOrThrow(failure, target, { attempts: attempts++, retries }, signal);
      }
      onDelta?.({ kind: "restart" });
    }
  };
}
