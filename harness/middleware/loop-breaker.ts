import { z } from "zod";
import { hashJson } from "../../lib/hash.js";
import { fillPrompt } from "../../lib/package-files.js";
import { maskClockNoise } from "../../lib/text/clock-noise.js";
import { type Middleware, withNote } from "./middleware.js";

export const loopBreakerSettings = z.strictObject({
  repeats: z.number().int().min(2).default(3).describe("How many equal rounds in a row make a loop"),
});

/** A loop is one call, or a round of up to this many (edit, test, undo, test). */
const LONGEST_ROUND = 4;

function endsInLoop(recent: readonly string[], repeats: number): boolean {
  for (let round = 1; round <= LONGEST_ROUND && round * repeats <= recent.length; round++) {
    const last = recent.slice(-round * repeats);
    if (last.every((signature, index) => signature === last[index % round])) return true;
  }
  return false;
}

/** Tells the model when the same calls keep giving the same results. A call whose result changes is no loop. */
export function loopBreaker({ repeats }: z.output<typeof loopBreakerSettings>): Middleware {
  let recent: string[] = [];
  return {
    async tool(call, next) {
      const result = await next(call);
      const signature = hashJson([call.name, call.arguments, maskClockNoise(result.text)]);
      recent = [...recent, signature].slice(-LONGEST_ROUND * repeats);
      if (!endsInLoop(recent, repeats)) return result;
      recent = [];
      return withNote(result, fillPrompt("harness/prompts/loop-breaker.md", { repeats }));
    },
  };
}
