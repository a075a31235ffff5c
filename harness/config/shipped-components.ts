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
  settings: z.ZodObject;
  make(settings: unknown): Made;
  /** It can do nothing on a task with no `test_command`. */
  needsTests: boolean;
  /** The name is not reserved: a harness may give it to a tool of its own. */
  replaceable?: true;
}

function shipped<Settings extends z.ZodObject, Made>(
  settings: Settings,
  make: (settings: z.output<Settings>) => Made,
  needsTests = false,
): Shipped<Made> {
  return { settings, make: (given) => make(given as z.output<Settings>), needsTests };
}

const none = z.strictObject({});

/** In the order that the model sees them. */
export const SHIPPED_TOOLS = new Map<string, Shipped<Tool>>([
  ["read_file", shipped(none, () => readFile)],
  ["write_file", shipped(none, () => writeFile)],
  ["edit_file", shipped(none, () => editFile)],
  ["search_code", shipped(none, () => searchCode)],
  ["terminal", shipped(timeoutSettings, terminal)],
  ["run_tests", shipped(timeoutSettings, runTests, true)],
  ["generate_image", { ...shipped(imageSettings, generateImage), replaceable: true }],
  ["edit_image", { ...shipped(imageSettings, editImage), replaceable: true }],
]);

/**
 * Listed outermost first. The loop breaker is outside the output cap so that its note is never cut. A user's middleware
 * and hooks go inside both.
 */
export const OUTER_MIDDLEWARE = new Map<string, Shipped<Middleware>>([
  ["loop-breaker", shipped(loopBreakerSettings, loopBreaker)],
  ["output-cap", shipped(outputCapSettings, outputCap)],
]);

/** The text protocol is last, so that all other middleware sees ordinary tool calls. */
export const INNER_MIDDLEWARE = new Map<string, Shipped<Middleware>>([
  ["test-after-edit", shipped(testAfterEditSettings, testAfterEdit, true)],
  ["check-before-finish", shipped(checkBeforeFinishSettings, checkBeforeFinish, true)],
  ["compaction", shipped(compactionSettings, compaction)],
  ["text-protocol", shipped(none, textProtocol)],
]);

export const SHIPPED_MIDDLEWARE = new Map([...OUTER_MIDDLEWARE, ...INNER_MIDDLEWARE]);
