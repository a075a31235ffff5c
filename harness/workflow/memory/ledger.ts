import { z } from "zod";
import { type Ledger, offer } from "../parts.js";

export const ledgerMemory = offer(z.strictObject({}), (): Ledger => {
  throw new Error("ledgerMemory is not written yet.");
});
