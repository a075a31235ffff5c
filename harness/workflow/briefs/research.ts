import { z } from "zod";
import { type Briefing, offer } from "../parts.js";

export const researchBrief = offer(z.strictObject({}), (): Briefing => {
  throw new Error("researchBrief is not written yet.");
});
