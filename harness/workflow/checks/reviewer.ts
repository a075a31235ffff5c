import { z } from "zod";
import { type Check, offer } from "../parts.js";

export const reviewerCheck = offer(z.strictObject({}), (): Check => {
  throw new Error("reviewerCheck is not written yet.");
});

export const finalReviewCheck = offer(z.strictObject({}), (): Check => {
  throw new Error("finalReviewCheck is not written yet.");
});
