import type { ChatRequest, Scripted } from "../../support/endpoint.js";
import { answer, lastText } from "./studio.js";

export const CHECK = "grep -x 42 answer.txt";

export const step = (given: object = {}) => ({
  title: "Write the answer",
  kind: "code",
  objective: "Put 42 in answer.txt.",
  files: ["answer.txt"],
  criteria: ["It holds 42."],
  validation: [{ command: CHECK, exitCode: 0, timeoutSeconds: null }],
  dependsOn: [],
  ...given,
});

export const plan = (...steps: object[]): Scripted => answer({ critique: null, steps });

/** A plan agenda that adds no step and asks once. */
export const BARE_PLAN = { kind: "plan", planRounds: 1, study: false, requireTests: false, requireDocs: false };

/** A reviewer who passes anything, and grants a compromise whenever one is on offer. */
export function lenientReview(request: ChatRequest): Scripted {
  const text = lastText(request);
  const schema = text.slice(text.lastIndexOf("JSON Schema"));
  const ids = JSON.parse(/"enum":(\["[\w]+\.\d.*?\])/.exec(schema)?.[1] ?? "[]") as string[];
  return answer({
    criteria: ids.map((id) => ({ id, facts: "It looks right to me.", verdict: "PASS", fix: null })),
    verdict: "PASS",
    ...(schema.includes('"compromise"') && { compromise: "Near enough." }),
  });
}
