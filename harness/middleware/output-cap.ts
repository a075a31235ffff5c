import { z } from "zod";
import { clip } from "../../lib/text/clip.js";
import type { Middleware } from "./middleware.js";

export const outputCapSettings = z.strictObject({
  chars: z.number().int().min(1).default(30_000).describe("The most of a tool's result that the model sees"),
});

export function outputCap({ chars }: z.output<typeof outputCapSettings>): Middleware {
  return {
    async tool(call, next) {
      const result = await next(call);
      const advice = call.name === "read_file" ? "read a part with offset and limit" : "filter the output to see them";
      return result.text.length > chars ? { ...result, text: clip(result.text, chars, advice) } : result;
    },
  };
}
