import { clip } from "../../lib/text/clip.js";
import { textOf } from "../loop/messages.js";
import { type Script, scriptTool } from "../tools/script.js";
import { type Middleware, withNote } from "./middleware.js";

export interface Hook extends Script {
  when: "after-tool" | "before-finish";
  /** The tools that an `after-tool` hook follows; by default, all. */
  tools?: string[];
  /** How often a `before-finish` hook may send the model back to work. */
  attempts: number;
}

const LONGEST_FEEDBACK = 30_000;

/** A hook that prints nothing and exits with 0 leaves no trace in what the model sees. */
export function hookMiddleware(name: string, hook: Hook): Middleware {
  const script = scriptTool(hook);
  if (hook.when === "after-tool") {
    return {
      async tool(call, next, context) {
        const result = await next(call);
        if (result.error === "protocol" || (hook.tools && !hook.tools.includes(call.name))) return result;
        const input = { tool: call.name, arguments: JSON.parse(call.arguments.trim() || "{}"), output: result.text };
        const { text } = await context.check(`hooks.${name}`, script, input);
        return text === "" ? result : withNote(result, text);
      },
    };
  }
  let sentBack = 0;
  return {
    async finish(history, context) {
      if (sentBack >= hook.attempts) return undefined;
      const { text } = await context.check(`hooks.${name}`, script, {
        message: history.slice(-1).map(textOf).join(""),
      });
      if (text === "") return undefined;
      sentBack++;
      return clip(text, LONGEST_FEEDBACK);
    },
  };
}
