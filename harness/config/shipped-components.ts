import { z } from "zod";
import { compaction, compactionSettings } from "../middleware/compaction.js";
import { loopBreaker, loopBreakerSettings } from "../middleware/loop-breaker.js";
import type { Middleware } from "../middleware/middleware.js";
import { outputCap, outputCapSettings } from "../middleware/output-cap.js";
import { textProtocol } from "../middleware/text-protocol.js";
import {
  checkBeforeFinish,
  checkBeforeFinishSettings,
  testAfterEdit,
  testAfterEditSettings,
} from "../middleware/visible-tests.js";
import { runTests, terminal, timeoutSettings } from "../tools/commands.js";
import { editFile, readFile, writeFile } from "../tools/files.js";
import { editImage, generateImage, imageSettings } from "../tools/images.js";
import { searchCode } from "../tools/search.js";
import type { Tool } from "../tools/tool.js";

export interface Shipped<Made> {
  /** For editors and the reference. The model never sees it. */
  summary: string;
  settings: z.ZodObject;
  make(settings: unknown): Made;
  /** It can do nothing on a task with no `test_command`. */
  needsTests: boolean;
  /** The name is not reserved: a harness may give it to a tool of its own. */
  replaceable?: true;
}

function shipped<Settings extends z.ZodObject, Made>(
  summary: string,
  settings: Settings,
  make: (settings: z.output<Settings>) => Made,
  needsTests = false,
): Shipped<Made> {
  return { summary, settings, make: (given) => make(given as z.output<Settings>), needsTests };
}

const none = z.strictObject({});

/** In the order that the model sees them. */
export const SHIPPED_TOOLS = new Map<string, Shipped<Tool>>([
  ["read_file", shipped("Reads a UTF-8 file, 262,144 characters at a time", none, () => readFile)],
  ["write_file", shipped("Writes a file, and makes missing folders", none, () => writeFile)],
  [
    "edit_file",
    shipped("Replaces text that occurs exactly once. It keeps a BOM and each line's ending", none, () => editFile),
  ],
  [
    "search_code",
    shipped(
      "Runs grep (`-P` where it exists, else `-E`) and returns at most 200 sorted lines. It skips `.git` and `node_modules` unless the path is in one",
      none,
      () => searchCode,
    ),
  ],
  [
    "terminal",
    shipped("Runs a command in a fresh bash in the work directory, with no stdin", timeoutSettings, terminal),
  ],
  [
    "run_tests",
    shipped("Runs the task's `test_command`. It is left out if the task has none", timeoutSettings, runTests, true),
  ],
  [
    "generate_image",
    {
      ...shipped(
        "Has an image model draw a picture. A tool of your own may take this name",
        imageSettings,
        generateImage,
      ),
      replaceable: true,
    },
  ],
  [
    "edit_image",
    {
      ...shipped(
        "Has an image model change a picture. A tool of your own may take this name",
        imageSettings,
        editImage,
      ),
      replaceable: true,
    },
  ],
]);

/**
 * Listed outermost first. The loop breaker is outside the output cap so that its note is never cut. A user's middleware
 * and hooks go inside both.
 */
export const OUTER_MIDDLEWARE = new Map<string, Shipped<Middleware>>([
  [
    "loop-breaker",
    shipped(
      "Adds a note when a call, or a round of up to four, repeats with the same results, timings aside",
      loopBreakerSettings,
      loopBreaker,
    ),
  ],
  ["output-cap", shipped("Keeps the head and tail of a long result", outputCapSettings, outputCap)],
]);

/** The text protocol is last, so that all other middleware sees ordinary tool calls. */
export const INNER_MIDDLEWARE = new Map<string, Shipped<Middleware>>([
  [
    "test-after-edit",
    shipped(
      "Adds the visible tests' output to each successful `edit_file` or `write_file`",
      testAfterEditSettings,
      testAfterEdit,
      true,
    ),
  ],
  [
    "check-before-finish",
    shipped(
      "Runs the visible tests when the model stops. If they fail, the model sees them and goes on",
      checkBeforeFinishSettings,
      checkBeforeFinish,
      true,
    ),
  ],
  ["compaction", shipped("Summarises old turns as the context window fills", compactionSettings, compaction)],
  ["text-protocol", shipped("Sends tool calls as tagged text, for models with no native ones", none, textProtocol)],
]);

export const SHIPPED_MIDDLEWARE = new Map([...OUTER_MIDDLEWARE, ...INNER_MIDDLEWARE]);
