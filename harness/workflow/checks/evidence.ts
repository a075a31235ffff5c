import { z } from "zod";
import { type Check, offer } from "../parts.js";

export const evidenceCheck = offer(z.strictObject({}), (): Check => {
  throw new Error("evidenceCheck is not written yet.");
});
