import { loadHarness } from "../../../../harness/config/load-harness.js";
import { runAgent } from "../../../../harness/loop/agent.js";
import { buildAgent } from "../../../../harness/loop/build-agent.js";
import { type Message, textOf, textParts } from "../../../../harness/loop/messages.js";
import { createMeter } from "../../../../harness/loop/meter.js";
import type { Middleware } from "../../../../harness/middleware/middleware.js";
import { builtinSource } from "../../../../harness/models/builtin/source.js";
import { openHost } from "../../../../harness/sandboxes/local/host.js";
import { runTool } from "../../../../harness/tools/dispatch.js";

export interface Project {
  files: Record<string, string>;
  testCommand: string;
}

interface Setting {
  harness?: string;
  without?: string[];
  /** Goes outside the harness's own. */
  middleware?: Middleware[];
  steps?: number;
  seed?: number;
}

/** builtin at work on a project, in the real loop with the real tools. Nothing is protected. */
export async function work({ files, testCommand }: Project, setting: Setting = {}) {
  const { content } = await loadHarness(setting.harness ?? "baseline");
  const tools = Object.fromEntries(Object.entries(content.tools).filter(([name]) => !setting.without?.includes(name)));
  const agent = buildAgent({ ...content, tools }, true);
  const sandbox = await openHost({ network: false });
  try {
    for (const [path, text] of Object.entries(files)) await sandbox.writeFile(path, Buffer.from(text));
    const workspace = { sandbox, testCommand, isProtected: () => false };
    const start: Message[] = [{ role: "user", content: textParts("The tests fail. Fix the code.") }];
    const { history, stopReason } = await runAgent(
      { ...agent, middleware: [...(setting.middleware ?? []), ...agent.middleware] },
      start,
      {
        model: builtinSource().open(setting.seed ?? 1),
        runTool: (tool, input, signal) => runTool(tool, input, { ...workspace, signal }),
        meter: createMeter({ ...content.limits, steps: setting.steps ?? content.limits.steps }),
        workspace,
        contextWindow: null,
        signal: new AbortController().signal,
        emit: () => {},
      },
    );
    const after: Record<string, string> = {};
    for (const path of Object.keys(files)) after[path] = Buffer.from(await sandbox.readFile(path)).toString();
    const replies = history.filter((message) => message.role === "assistant").map(textOf);
    return { history, stopReason, replies, last: replies.at(-1) ?? "", files: after, specs: agent.specs };
  } finally {
    await sandbox.close();
  }
}

/** The project with one piece of one file replaced. */
export function withBug(project: Project, path: string, right: string, wrong: string): Project {
  const text = project.files[path] ?? "";
  if (!text.includes(right)) throw new Error(`${path} does not hold ${right}`);
  return { ...project, files: { ...project.files, [path]: text.replace(right, wrong) } };
}

/** Passes its tests. They are bare asserts beside the source. */
export const TICKETS: Project = {
  testCommand: "node test.js",
  files: {
    "tickets.js": `// Under 12 is a child: age < 12.
function isChild(age) {
  return age < 12;
}

function cheaper(one, other) {
  return Math.min(one, other);
}

module.exports = { isChild, cheaper };
`,
    "test.js": `const assert = require("node:assert");
const { isChild, cheaper } = require("./tickets.js");

assert.deepStrictEqual([0, 11, 11.5, 12, 13].map(isChild), [true, true, true, false, false]);
assert.deepStrictEqual([cheaper(3, 8), cheaper(9, 4)], [3, 4]);
`,
  },
};

export const CHILD_BUG = withBug(TICKETS, "tickets.js", "return age < 12", "return age <= 12");

/** No mutation can give this greeting. Its tests are a shell script, so that a whole search takes little time. */
export const HOPELESS: Project = {
  testCommand: "grep -q Bonjour greet.js",
  files: {
    "greet.js": `function greet(hour, guests, seats) {
  const spare = seats - guests * 2 + 1;
  if (hour < 5 || hour > 22 || spare <= 0) return "Closed";
  if (guests >= 8 && hour % 2 === 0) return Math.max(spare / 3, guests - 4);
  const wait = Math.floor((guests + 3) / seats) * 15 - hour;
  if (wait >= 90 || seats - spare > 40) return "Full";
  return wait > 30 && spare < 6 ? "Later" : "Hello";
}
`,
  },
};
