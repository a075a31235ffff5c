import { z } from "zod";
import { endingOf, printed } from "./commands.js";
import { defineTool, type Tool } from "./tool.js";

export interface Script {
  /** A bash command, or with a #! line any program. */
  command: string;
  timeoutSeconds: number;
}

/** The file name is fixed because it appears in tracebacks, and sibling trials must see identical output. */
const RUN_FILE = `file=\${TMPDIR:-/tmp}/.harness-script; printf %s "$SCRIPT" >"$file" && chmod +x "$file" && "$file"`;

/** Runs in the sandbox with its input as JSON on stdin. The result is what it prints, and its ending if it failed. */
export function scriptTool({ command, timeoutSeconds }: Script, description = "", parameters?: z.ZodType): Tool {
  return defineTool({
    description,
    parameters: parameters ?? z.looseObject({}),
    async run(input, { sandbox, signal }) {
      const options = { stdin: Buffer.from(JSON.stringify(input)), timeoutMs: timeoutSeconds * 1000, signal };
      const process = await (command.startsWith("#!")
        ? sandbox.exec(RUN_FILE, { ...options, env: { SCRIPT: command } })
        : sandbox.exec(command, options));
      const ending = process.exitCode === 0 ? "" : endingOf(process, timeoutSeconds);
      return { text: (printed(process) + ending).trimEnd(), process };
    },
  });
}
