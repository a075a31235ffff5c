import type { ChatRequest, Scripted } from "../../support/endpoint.js";
import { answer, lastText } from "./studio.js";

/** The architect's reply for its nth task. */
export function task(n: number, more: object = {}): Scripted {
  const given = {
    title: `Title ${n}.`,
    objective: `Objective ${n}.`,
    visual: false,
    changes: [`First change ${n}.`, `Second change ${n}.`],
    criteria: [`First criterion ${n}.`, `Second criterion ${n}.`],
  };
  return answer({ assessment: "More is needed.", done: false, task: { ...given, ...more } });
}

export const ALL_DONE = answer({ assessment: "Nothing is lacking.", done: true, task: null });

export function idsAsked(request: ChatRequest): string[] {
  const asked = request.messages.map((message) => lastText({ ...request, messages: [message] })).join("\n");
  return [...asked.matchAll(/For each of (.+), once/g)].at(-1)?.[1]?.split(", ") ?? [];
}

/** The same verdict on every criterion that the request asks about. */
export function review(
  request: ChatRequest,
  verdict: string,
  facts = "Seen in the diff.",
  more: object = {},
): Scripted {
  return answer({ criteria: idsAsked(request).map((id) => ({ id, facts, verdict })), verdict, ...more });
}
