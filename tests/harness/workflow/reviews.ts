import type { Scripted } from "../../support/endpoint.js";
import { answer } from "./studio.js";

/** A review of the only criterion of a request. */
export function review(verdict: string, facts = "I read the diff.", id = "R1.1") {
  return { criteria: [{ id, facts, verdict }], verdict };
}

export const PASS: Scripted = answer(review("PASS"));
export const FAIL: Scripted = answer(review("FAIL", "The answer is not 42."));
export const WITH_REVIEWER = { workflow: { checks: { reviewer: true } } };
