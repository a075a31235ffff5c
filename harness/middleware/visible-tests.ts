import { z } from "zod";
import { fillPrompt } from "../../lib/package-files.js";
import { clip } from "../../lib/text/clip.js";
import { runTests } from "../tools/commands.js";
import { type Middleware, type MiddlewareContext, withNote } from "./middleware.js";

const testSettings = {
  timeoutSeconds: z.number().positive().default(120).describe("For one run of the visible tests"),
  chars: z.number().int().min(1).default(6000).describe("The most of the tests' output that the model sees"),
};

export const testAfterEditSettings = z.strictObject(testSettings);
export const checkBeforeFinishSettings = z.strictObject({
  ...testSettings,
  attempts: z.number().int().min(1).default(2).describe("How often the model may be sent back to work"),
});

const EDITING_TOOLS = new Set(["edit_file", "write_file"]);

async function visibleTests(
  name: string,
  { timeoutSeconds, chars }: z.output<typeof testAfterEditSettings>,
  context: MiddlewareContext,
): Promise<{ passed: boolean; output: string }> {
  const result = await context.check(name, runTests({ timeoutSeconds, maxTimeoutSeconds: timeoutSeconds }));
  return { passed: result.process?.exitCode === 0, output: clip(result.text, chars) };
}

export function testAfterEdit(settings: z.output<typeof testAfterEditSettings>): Middleware {
  return {
    async tool(call, next, context) {
      const result = await next(call);
      if (!EDITING_TOOLS.has(call.name) || result.error || context.testCommand === null) return result;
      const { output } = await visibleTests("test-after-edit", settings, context);
      return withNote(result, fillPrompt("harness/prompts/test-after-edit.md", { output }));
    },
  };
}

export function checkBeforeFinish(settings: z.output<typeof checkBeforeFinishSettings>): Middleware {
  let sentBack = 0;
  return {
    async finish(_history, context) {
      if (sentBack >= settings.attempts || context.testCommand === null) return undefined;
      const { passed, output } = await visibleTests("check-before-finish", settings, context);
      if (passed) return undefined;
      sentBack++;
      return fillPrompt("harness/prompts/check-before-finish.md", { output });
    },
  };
}
