import { z } from "zod";

const VERDICTS = ["PASS", "FAIL", "BLOCKED"] as const;
const FACTS_CHARACTERS = 1000;

export interface Review {
  criteria: { id: string; facts: string; verdict: (typeof VERDICTS)[number]; fix?: string | null }[];
  verdict: (typeof VERDICTS)[number];
  compromise?: string | null;
  advice?: string | null;
}

/** The optional fields that a review may contain, besides facts and verdicts. */
export interface Allowed {
  fixes: boolean;
  compromise: boolean;
  advice: boolean;
}

/** Small models write "none" or "N/A" where they mean null. */
const saysNothing = (text: unknown): boolean =>
  typeof text === "string" ? /^[\s\p{P}]*((null|none|n\/a)[\s\p{P}]*)?$/iu.test(text) : !text;

const verdict = z.preprocess((word) => (typeof word === "string" ? word.trim().toUpperCase() : word), z.enum(VERDICTS));
const remark = z.preprocess((text) => (saysNothing(text) ? null : text), z.string().max(FACTS_CHARACTERS).nullable());

/** Facts come before verdicts, so that a model looks before it decides. */
export function reviewSchema(ids: readonly string[], allowed: Allowed): z.ZodType<Review> {
  // `meta` applies only on servers that constrain replies to the schema. Elsewhere `reviewProblems` checks the same,
  // with clearer messages than zod's.
  const criterion = z.object({
    id: z.string().trim().meta({ enum: ids }),
    facts: z.string().trim().max(FACTS_CHARACTERS),
    verdict,
    ...(allowed.fixes && { fix: remark }),
  });
  const shape = {
    criteria: z.array(criterion).meta({ minItems: ids.length, maxItems: ids.length }),
    verdict,
    ...(allowed.compromise && { compromise: remark }),
    ...(allowed.advice && { advice: remark }),
  };
  // Keep unknown keys, so that a compromise that was not allowed is rejected and not silently dropped from a PASS.
  return z.looseObject(shape).meta({ additionalProperties: false }) as z.ZodType<Review>;
}

export function reviewProblems(review: Review, ids: readonly string[], allowed: Allowed): string[] {
  const given = review.criteria.map(({ id }) => id);
  const verdicts = review.criteria.map(({ verdict }) => verdict);
  const list = (some: readonly string[]): string => [...new Set(some)].join(", ").slice(0, 300).toWellFormed();
  const unknown = given.filter((id) => !ids.includes(id)).map((id) => JSON.stringify(id));
  const missing = ids.filter((id) => !given.includes(id));
  const repeated = given.filter((id, index) => given.indexOf(id) < index);
  const bare = review.criteria.filter(({ facts }) => saysNothing(facts) || /^(pass|fail|blocked)\W*$/i.test(facts));
  const compromised = !saysNothing(review.compromise);
  const waived = compromised && allowed.compromise && !verdicts.includes("BLOCKED");
  const follows =
    review.verdict === "PASS" ? waived || verdicts.every((one) => one === "PASS") : verdicts.includes(review.verdict);
  return [
    unknown.length > 0 && `There is no criterion ${list(unknown)}. The ids are ${ids.join(", ")}.`,
    missing.length > 0 && `There is no verdict on ${list(missing)}.`,
    repeated.length > 0 && `There is more than one verdict on ${list(repeated)}.`,
    bare.length > 0 && `There are no facts for ${list(bare.map(({ id }) => id))}. Say what you saw.`,
    !follows &&
      `The overall verdict ${review.verdict} does not follow from those on the criteria: ${list(verdicts)}. It is PASS if all of them pass, and otherwise the verdict of one that does not.`,
    compromised && !allowed.compromise && "No compromise may be accepted now. Leave it out, and FAIL what is not met.",
    compromised && allowed.compromise && review.verdict !== "PASS" && "A compromise goes only with an overall PASS.",
  ].filter((problem) => problem !== false);
}
