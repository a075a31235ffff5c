import { z } from "zod";
import { defineTool, toolError } from "./tool.js";
import { workspacePath } from "./workspace-path.js";

const MATCHES_SHOWN = 200;
const LONGEST_LINE = 400;
const TIMEOUT_SECONDS = 60;

/**
 * grep is the one searcher that every image has. Models write Perl-style patterns, so use -P where it exists. The order
 * of a folder differs between sandboxes, and unsorted output would fork siblings for no reason.
 */
const SEARCH = `syntax=-E; grep -qP a <<<a 2>/dev/null && syntax=-P
skip=; grep -q --exclude-dir=x a <<<a 2>/dev/null && skip="--exclude-dir=.git --exclude-dir=node_modules"
private=\${skip:+--exclude-dir=.harness-lab}
case /$TARGET/ in */.git/* | */node_modules/*) skip= ;; esac
grep -rnIH $syntax $skip $private -e "$PATTERN" "./$TARGET" | cut -c "1-${LONGEST_LINE}" | LC_ALL=C sort -t: -k1,1 -k2,2n |
head -n ${MATCHES_SHOWN + 1}`;

export const searchCode = defineTool({
  description: "Find the lines that match a regular expression, as path:line:text.",
  parameters: z.object({
    pattern: z.string().min(1).max(10_000),
    path: z.string().optional().describe("A file or folder; by default the work directory"),
  }),
  async run({ pattern, path }, context) {
    if (pattern.includes("\0")) return toolError("a pattern cannot hold a NUL byte.");
    const env = { PATTERN: pattern, TARGET: path ? await workspacePath(path, context, "read") : "" };
    const found = await context.sandbox.exec(SEARCH, {
      env,
      signal: context.signal,
      timeoutMs: TIMEOUT_SECONDS * 1000,
    });
    if (found.timedOut) return toolError(`the search took over ${TIMEOUT_SECONDS} s. Narrow it with path.`);
    if (found.stdout === "") return found.stderr ? toolError(found.stderr.trim()) : "No matches.";
    const lines = found.stdout.split("\n").slice(0, -1);
    const shown = lines
      .slice(0, MATCHES_SHOWN)
      .map((line) => line.replace(/^(\.\/+)+/, ""))
      .filter((line) => !context.sandbox.isHidden?.(line.replace(/:\d+:.*/s, "")));
    if (lines.length > MATCHES_SHOWN) shown.push("[there are more matches; narrow the pattern or the path]");
    return shown.join("\n") || "No matches.";
  },
});
