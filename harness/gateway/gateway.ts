import { randomBytes } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import pLimit from "p-limit";
import type { InfrastructureError } from "../../lib/errors.js";
import type { StopReason } from "../loop/events.js";
import { completionFromError } from "../models/calls/completion.js";
import type { ModelSource, Usage } from "../models/model.js";
import type { Body } from "../models/protocols/protocol.js";
import type { ReleasePermit } from "../models/rate-limits/permit.js";
import { faultOf } from "../models/target.js";
import { requireTransport } from "../models/transport/transport.js";
import type { Sandbox } from "../sandboxes/sandbox.js";
import { createCallLog, type Listeners } from "./call-log.js";
import { watchFor } from "./expected-texts.js";
import { type ForwardedAttempt, forward } from "./forward.js";
import { type CallCache, packRecording, type RecordedCall, replaying } from "./recording.js";
import { contentOf, usesProviderState } from "./request-content.js";
import { holdsToken, readBody, sendError, sendJson } from "./requests.js";
import { trackRetryWaits } from "./retry-waits.js";
import {
  asksForUsage,
  type ClientRequest,
  type ForwardedRequest,
  forwardedRequest,
  type GatewayRoute,
  modelListing,
  routeOf,
} from "./routes.js";
import { openTunnel } from "./tunnel.js";

export interface GatewayOptions extends Listeners {
  sandbox: Sandbox;
  source: ModelSource;
  /** Whether the provider may reach the web for the agent. */
  network: boolean;
  /** The path of a node binary, 18 or later, inside the sandbox. */
  node: string;
  /** Cuts off the calls under way at once, so that their usage may stay unknown. `close` lets them end. */
  signal: AbortSignal;
  /** Called before each model call, bought or not. A throw refuses that call and all later ones. */
  admit(isBought: boolean): void;
  /** Without it, every reply is bought. */
  cache?: CallCache;
  /** Removes from a request what the model must not be sent. */
  conceal?<Body>(body: Body): Body;
  /** Texts that should reach the model, by component. */
  expected?: Readonly<Record<string, string>>;
  /** How long a reply is read on, for its usage, after its client has left. */
  lingerMs?: number;
  /** A call that is abandoned with no answer counts as the endpoint's fault only if it had waited this long. */
  timeoutMs?: number;
}

export interface Gateway {
  /** An origin on the sandbox's loopback, with no path. */
  url: string;
  token: string;
  /** The name that the CLI should ask for. Whatever it asks for, this model answers. */
  model: string;
  /** Resolves with what `admit` or a listener threw, or an InfrastructureError for a refused key or a spent quota. */
  refused: Promise<unknown>;
  /** The last call failed at the endpoint, or the sandbox died under the tunnel. */
  fault(): InfrastructureError | null;
  /** Set if the last call overflowed, was refused, or gave a reply that is no answer. */
  stopReason(): StopReason | null;
  /** The components of `expected` whose text no request has held. */
  unseen(): string[];
  lastText(): string;
  /** Resolves when every call has been recorded. Safe to call twice. */
  close(): Promise<void>;
}

/** A client's request, ready to be forwarded or replayed. */
interface Call {
  route: GatewayRoute;
  body: Body;
  request: ForwardedRequest;
  /** Its key in the cache, if it has one, and the reply that was recorded under that key. */
  key?: string;
  recorded?: RecordedCall;
  /** Set once the model has answered it, even with a refusal or an overflow. */
  isAnswered?: boolean;
}

/** Further calls wait their turn. This bounds our memory, and how far calls made together can pass a limit. */
export const MAX_CALLS_AT_ONCE = 8;
const LINGER_MS = 10_000;
const TIMEOUT_MS = 120_000;

/** Lets a program in the sandbox call the source's model, and nothing else, without its key. */
export async function openGateway(options: GatewayOptions): Promise<Gateway> {
  const { signal, cache, lingerMs = LINGER_MS, timeoutMs = TIMEOUT_MS } = options;
  const transport = requireTransport(options.source);
  const { target } = transport;
  const token = `sk-trial-${randomBytes(24).toString("hex")}`;
  const callLog = createCallLog(target, options);
  const watch = watchFor(options.expected ?? {});
  const retryWaits = trackRetryWaits(signal);
  const limitConcurrency = pLimit(MAX_CALLS_AT_ONCE);
  const underWay = new Set<Promise<void>>();
  const finishing = new Set<Promise<void>>();
  const stopping = new AbortController();
  let serving = true;
  let refuse: (reason: unknown) => void = () => {};
  const refused = new Promise<unknown>((resolve) => {
    refuse = (reason) => {
      serving = false;
      resolve(reason);
    };
  });

  function prepare(route: GatewayRoute, asked: ClientRequest): Call {
    const body = options.conceal?.(asked.body) ?? asked.body;
    const request = forwardedRequest(route, { ...asked, body }, target, options.network);
    const reserved = route.purpose === "count" ? undefined : cache?.reserve(contentOf(request, options.source.name));
    return { route, body, request, ...reserved };
  }

  /** A refusal that came as an error counts too. If only other replies were shared, a sibling would get a second chance. */
  function isAnswer(attempt: ForwardedAttempt): boolean {
    if (attempt.failure) return completionFromError(attempt, target) !== null;
    return attempt.draft.finishReason !== null;
  }

  /** Gives what the call used, if that is known. */
  async function make(call: Call, response: ServerResponse, onFinished: () => void): Promise<Usage | null> {
    const { route, body, request, key, recorded } = call;
    const hidesUsage = route.protocol === "chat" && body.stream === true && !asksForUsage(body);
    const forwarding = {
      transport: recorded ? replaying(transport, recorded) : transport,
      request,
      response,
      hidesUsage,
      lingerMs,
      timeoutMs,
      onFinished,
      signal,
    };
    if (route.purpose === "count") return forward(forwarding).then(() => null);
    // The results that a refused request brings are still part of the trajectory.
    const settle = callLog.enter(route.protocol, body);
    options.admit(!recorded);
    watch.look(body);
    retryWaits.end();
    const attempt = await forward(forwarding);
    if (!attempt) return null;
    call.isAnswered = isAnswer(attempt);
    if (recorded) settle(call.isAnswered ? { ...attempt, durationMs: recorded.durationMs } : attempt, "shared");
    else if (key === undefined) settle(attempt);
    else {
      const replayable = call.isAnswered && !usesProviderState(route.protocol, body) ? attempt.recording : null;
      settle(attempt, { key, ...(replayable && { recording: packRecording(replayable) }) });
    }
    if (serving) retryWaits.after(attempt);
    const { failure } = attempt;
    if (failure?.cause === "key" || failure?.cause === "quota") refuse(faultOf(failure, target));
    return attempt.draft.usage?.tokens ?? null;
  }

  /** Waits for the model's lease and limits. A client that leaves, or a gateway that stops, gives up its place. */
  async function acquirePermit(body: object, response: ServerResponse): Promise<ReleasePermit | undefined> {
    const left = new AbortController();
    const leave = (): void => left.abort();
    response.once("close", leave);
    const givenUp = AbortSignal.any([left.signal, stopping.signal]);
    try {
      return await transport.permit?.(() => JSON.stringify(body), givenUp, signal);
    } catch (error) {
      if (!givenUp.aborted) refuse(error);
      return undefined;
    } finally {
      response.off("close", leave);
    }
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(incoming.url ?? "/", "http://gateway");
    if (!holdsToken(incoming, url, token)) return sendError(response, 401, "This is not the trial's token.");
    const listing = incoming.method === "GET" && modelListing(url, target.model);
    if (listing) return sendJson(response, 200, listing);
    const route = incoming.method === "POST" && routeOf(url, target.model);
    if (!route) return sendError(response, 404, `The gateway serves model calls only, not ${url.pathname}.`);
    await limitConcurrency(async () => {
      const body = await readBody(incoming, response);
      // A reply that the client may already have acted on is recorded first, for the events' order and the limits.
      await Promise.all(finishing);
      if (!body || incoming.socket.destroyed) return;
      const call = prepare(route, { url, headers: incoming.headers, body });
      const needsPermit = serving && route.purpose !== "count" && !call.recorded && transport.permit !== undefined;
      const releasePermit = needsPermit ? await acquirePermit(body, response) : undefined;
      let used: Usage | null = null;
      if (serving && (releasePermit || !needsPermit)) {
        const called: Promise<void> = make(call, response, () => finishing.add(called)).then((usage) => {
          used = usage;
        }, refuse);
        await called;
        finishing.delete(called);
      }
      releasePermit?.(used);
      if (call.key !== undefined && !call.isAnswered) cache?.release(call.key);
      if (!serving && !response.headersSent) sendError(response, 400, "The trial may make no more model calls.");
    });
  }

  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (incoming, response) => {
    // No SDK pipelines requests, and a response that waits for its socket never hears that the client has left.
    if (!response.socket) return void incoming.socket.destroy();
    // Any error here is the client's, such as a truncated request or an invalid URL.
    const served: Promise<void> = serve(incoming, response)
      .catch(() => void response.destroy())
      .finally(() => underWay.delete(served));
    underWay.add(served);
  });
  signal.throwIfAborted();
  const tunnel = await openTunnel(options.sandbox, options.node, (connection) => server.emit("connection", connection));
  const stop = (): void => {
    serving = false;
    retryWaits.end();
    stopping.abort();
    tunnel.close();
  };
  if (signal.aborted) stop();
  signal.throwIfAborted();
  signal.addEventListener("abort", stop, { once: true });
  return {
    url: `http://127.0.0.1:${tunnel.port}`,
    token,
    model: target.model,
    refused,
    fault: () => tunnel.fault() ?? callLog.fault(),
    stopReason: callLog.stopReason,
    unseen: watch.unseen,
    lastText: callLog.lastText,
    async close() {
      stop();
      await Promise.all(underWay);
      signal.removeEventListener("abort", stop);
    },
  };
}
