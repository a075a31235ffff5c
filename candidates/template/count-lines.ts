import { defineTool, z } from "harness-lab";

// This file runs in the controller. Reach the task's files through `sandbox`, never through node:fs.
export default defineTool({
  description: "Count the lines of a file.",
  parameters: z.object({ path: z.string().describe("Relative to the work directory") }),
  async run({ path }, { sandbox, signal }) {
    const { stdout, stderr, exitCode } = await sandbox.exec('wc -l < "$FILE"', { env: { FILE: path }, signal });
    return exitCode === 0 ? `${path} has ${stdout.trim()} lines.` : `Error: ${stderr.trim()}`;
  },
});
