import { z } from "zod";
import { type Agenda, offer } from "../parts.js";

export const planAgenda = offer(z.strictObject({}), (): Agenda => {
  throw new Error("planAgenda is not written yet.");
});
