import { messageOf } from "../../errors.js";
import type { Connection } from "../connection.js";
import { emptyDraft } from "../reply.js";
import type { Upstream } from "../upstream.js";
import { DIALECTS } from "./dialects.js";
import { geminiPath } from "./gemini.js";
import { errorIn, piecesOf } from "./pieces.js";
import type { Body, ProtocolName } from "./protocol.js";

const QUESTION = "Reply with OK.";
const TOKENS = 16;

function smallestCall(protocol: ProtocolName, model: string): { path: string; body: Body } {
  const messages = [{ role: "user", content: QUESTION }];
  if (protocol === "messages") return { path: "messages", body: { model, messages, max_tokens: TOKENS } };
  if (protocol === "responses") {
    return { path: "responses", body: { model, input: messages, max_output_tokens: TOKENS, store: false } };
  }
  const contents = [{ role: "user", parts: [{ text: QUESTION }] }];
  return {
    path: geminiPath(model, "generateContent"),
    body: { contents, generationConfig: { maxOutputTokens: TOKENS } },
  };
}

/** The probe's call in a protocol that our own loop does not speak. */
export function probeAttempt(upstream: Upstream, protocol: Exclude<ProtocolName, "chat">): Connection["attempt"] {
  return async (_body, signal) => {
    const draft = emptyDraft();
    const read = DIALECTS[protocol].reader(draft);
    try {
      const call = smallestCall(protocol, upstream.target.model);
      const response = await upstream.send({ protocol, ...call, headers: { "x-harness-lab-probe": "1" } }, signal);
      for await (const { raw, json } of piecesOf(response)) {
        if (response.status >= 300) return upstream.stated(response.status, json ?? raw, response.headers);
        const stated = errorIn(json);
        if (stated) return upstream.stated(stated.status, stated.error);
        read(json);
      }
      return draft.finishReason ? draft : upstream.broken("its answer ended without a finished reply");
    } catch (error) {
      signal.throwIfAborted();
      return upstream.broken(messageOf(error));
    }
  };
}
