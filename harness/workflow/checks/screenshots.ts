import { z } from "zod";
import { type Check, offer } from "../parts.js";

export const screenshotsCheck = offer(z.strictObject({}), (): Check => {
  throw new Error("screenshotsCheck is not written yet.");
});
