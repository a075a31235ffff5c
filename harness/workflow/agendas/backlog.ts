import { z } from "zod";
import { type Agenda, offer } from "../parts.js";

export const backlogAgenda = offer(z.strictObject({}), (): Agenda => {
  throw new Error("backlogAgenda is not written yet.");
});
