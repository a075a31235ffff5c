import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";
import * as zod from "zod";
import { InputError, messageOf } from "../../lib/errors.js";
import { hashJson } from "../../lib/hash.js";
import { readText } from "../../lib/input/input-files.js";
import * as authoring from "../authoring.js";
import type { Middleware } from "../middleware/middleware.js";
import type { Tool } from "../tools/tool.js";

/** A user's file and its local imports, compiled once, so that editing them cannot change a run under way. */
export interface UserModule {
  path: string;
  hash: string;
  code: string;
}

export async function compileModule(given: string): Promise<UserModule> {
  if (!existsSync(given)) throw new InputError(`Cannot read ${given}: there is no such file.`);
  // esbuild names its inputs from the real folder.
  const path = realpathSync(given);
  const { build } = await import("esbuild");
  const folder = dirname(path);
  const { outputFiles, metafile } = await build({
    entryPoints: [path],
    absWorkingDir: folder,
    bundle: true,
    packages: "external",
    platform: "node",
    format: "cjs",
    supported: { "dynamic-import": false },
    define: { "import.meta": "__importMeta" },
    tsconfigRaw: {},
    write: false,
    metafile: true,
    logLevel: "silent",
  }).catch((error: unknown) => {
    throw new InputError(`${path} does not compile. ${messageOf(error)}`);
  });
  const sources = Object.keys(metafile.inputs).map((input) => [input, readText(resolve(folder, input))]);
  return { path, hash: hashJson(Object.fromEntries(sources)), code: outputFiles[0]?.text ?? "" };
}

/** Runs the module afresh, so that its variables carry nothing from one trial to the next. */
function defaultExport({ path, code }: UserModule): Record<string, unknown> {
  const provided: Record<string, unknown> = { "harness-lab": authoring, zod };
  const requireFromModule = createRequire(path);
  const module: { exports: { default?: unknown } } = { exports: {} };
  const meta = { url: pathToFileURL(path).href, filename: path, dirname: dirname(path) };
  try {
    const run = compileFunction(code, ["module", "exports", "require", "__importMeta"], { filename: path });
    run(module, module.exports, (name: string): unknown => provided[name] ?? requireFromModule(name), meta);
    const exported = module.exports.default ?? module.exports;
    return Object(typeof exported === "function" ? exported() : exported);
  } catch (error) {
    throw new InputError(`${path} failed to load: ${messageOf(error).split("\nRequire stack")[0]}`);
  }
}

export function toolFrom(module: UserModule): Tool {
  const tool = defaultExport(module);
  if (
    typeof tool.run === "function" &&
    typeof tool.description === "string" &&
    tool.parameters instanceof zod.ZodType
  ) {
    return tool as unknown as Tool;
  }
  throw new InputError(`${module.path} must \`export default defineTool({ description, parameters, run })\`.`);
}

/** A module's types are not checked, and a forgotten `return` would otherwise fail far from its cause. */
const RETURNS = {
  model: { schema: zod.object({ kind: zod.string() }), wanted: "a completion, such as next(request)" },
  tool: { schema: zod.object({ text: zod.string() }), wanted: "a result, such as next(call)" },
  finish: { schema: zod.string().nullish(), wanted: "text or nothing" },
};

export function middlewareFrom(module: UserModule): Middleware {
  const middleware = defaultExport(module);
  const checked = Object.entries(RETURNS).flatMap(([key, { schema, wanted }]) => {
    const method = middleware[key];
    if (typeof method !== "function") return [];
    const call = async (...given: unknown[]): Promise<unknown> => {
      const value: unknown = await method.apply(middleware, given);
      if (schema.safeParse(value).success) return value;
      throw new TypeError(`${module.path}: ${key}() must return ${wanted}.`);
    };
    return [[key, call] as const];
  });
  if (checked.length > 0) return Object.fromEntries(checked);
  throw new InputError(`${module.path} must \`export default defineMiddleware({ ... })\` with model, tool or finish.`);
}
