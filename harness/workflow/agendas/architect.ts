import { z } from "zod";
import { type Agenda, offer } from "../parts.js";

export const architectAgenda = offer(z.strictObject({}), (): Agenda => {
  throw new Error("architectAgenda is not written yet.");
});
