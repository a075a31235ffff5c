import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { z } from "zod";
import { type Harness, type HarnessContent, makeHarness } from "../../../harness/config/harness.js";
import type { UserModule } from "../../../harness/config/user-module.js";
import { buildAgent } from "../../../harness/loop/build-agent.js";
import { InputError, messageOf } from "../../../lib/errors.js";
import { type Bundle, encodeBundle } from "./format.js";

// A harness is sent as its resolved content. That also works for one with no folder, such as an ablation's mixture.

const table = z.record(z.string(), z.unknown());
const contentSchema = z.looseObject({ skills: table, tools: table, middleware: table, hooks: table, limits: table });
const labelSchema = z.object({
  kind: z.literal("harness"),
  name: z.string(),
  hash: z.string(),
  shipped: z.boolean(),
  // The other fields need no schema, because the harness's hash is checked after unpacking.
  content: z.custom<HarnessContent>((value) => contentSchema.safeParse(value).success),
});

/** Matches esbuild's output for an `import()` of a package. Loading the module would not reveal that it is missing. */
const DYNAMIC_IMPORT = /\.then\(\(\) => __toESM\(require\("([^"]+)"\)/g;
const PROVIDED_PACKAGES = ["harness-lab", "zod"];

function withModules(content: HarnessContent, change: (module: UserModule) => UserModule): HarnessContent {
  const changed = <T extends object>(group: Record<string, T>): Record<string, T> =>
    Object.fromEntries(
      Object.entries(group).map(([name, config]) => [
        name,
        "module" in config ? { ...config, module: change(config.module as UserModule) } : config,
      ]),
    );
  return { ...content, tools: changed(content.tools), middleware: changed(content.middleware) };
}

function packModule(module: UserModule): UserModule {
  if (/\b__importMeta\b/.test(module.code)) {
    throw new InputError(
      `${module.path} uses import.meta, and the files beside a module are not sent to workers. ` +
        "Import them instead (.json and .txt files can be imported), or run without --queue.",
    );
  }
  return { ...module, path: basename(module.path) };
}

/** Places the module in the worker's current folder, so that its packages are resolved from there. */
function unpackModule(module: UserModule): UserModule {
  const path = join(process.cwd(), basename(module.path));
  for (const [, name = ""] of module.code.matchAll(DYNAMIC_IMPORT)) {
    if (!PROVIDED_PACKAGES.includes(name)) createRequire(path).resolve(name);
  }
  return { ...module, path };
}

export function packHarness({ name, hash, shipped, content }: Harness): Bundle {
  return encodeBundle(`The harness ${name}`, {
    kind: "harness",
    name,
    hash,
    shipped,
    content: withModules(content, packModule),
  });
}

export function unpackHarness(bundle: { label: unknown }): Harness {
  const label = labelSchema.safeParse(bundle.label).data;
  if (!label) throw new Error("it holds no harness");
  const harness = makeHarness(label.name, label.content, label.shipped);
  if (harness.hash !== label.hash) throw new Error(`the harness ${label.name} is not the one that was planned`);
  try {
    const content = withModules(harness.content, unpackModule);
    // A module that cannot load here fails now, before any trial is paid for.
    buildAgent(content, true);
    return { ...harness, content };
  } catch (error) {
    throw new InputError(
      `This worker cannot load the harness ${label.name}: ${messageOf(error).split("\nRequire stack")[0]}. ` +
        `The npm packages that its modules import do not travel: install them in ${process.cwd()}.`,
    );
  }
}
