import { z } from "zod";
import { type Briefing, offer } from "../parts.js";

export const requirementsBrief = offer(z.strictObject({}), (): Briefing => {
  throw new Error("requirementsBrief is not written yet.");
});
