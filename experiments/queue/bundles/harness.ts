import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { z } from "zod";
import { type Harness, type HarnessContent, makeHarness } from "../../../harness/config/harness.js";
import type { UserModule } from "../../../harness/config/user-module.js";
import { buildAgent } from "../../../harness/loop/build-agent.js";
import { InputError, messageOf } from "../../../lib/errors.js";
import { type Bundle, wrap } from "./format.js";

// A harness travels as its resolved content, so one that has no folder, such as an ablation's mixture, travels too.

const table = z.record(z.string(), z.unknown());
const contentSchema = z.looseObject({ skills: table, tools: table, middleware: table, hooks: table, limits: table });
const labelSchema = z.object({
  kind: z.literal("harness"),
  name: z.string(),
  hash: z.string(),
  shipped: z.boolean(),
  // The hash vouches for the rest.
  content: z.custom<HarnessContent>((value) => contentSchema.safeParse(value).success),
});

/** How esbuild writes an `import()` of a package, which loading the module would not try. */
const LATE_IMPORT = /\.then\(\(\) => __toESM\(require\("([^"]+)"\)/g;
const PROVIDED = ["harness-lab", "zod"];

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

function leaving(module: UserModule): UserModule {
  if (/\b__importMeta\b/.test(module.code)) {
    throw new InputError(
      `${module.path} uses import.meta, and the files beside a module are not sent to workers. ` +
        "Import them instead (.json and .txt files can be imported), or run without --queue.",
    );
  }
  return { ...module, path: basename(module.path) };
}

/** Its packages are looked for from the worker's own folder. */
function arriving(module: UserModule): UserModule {
  const path = join(process.cwd(), basename(module.path));
  for (const [, name = ""] of module.code.matchAll(LATE_IMPORT)) {
    if (!PROVIDED.includes(name)) createRequire(path).resolve(name);
  }
  return { ...module, path };
}

export async function packHarness({ name, hash, shipped, content }: Harness): Promise<Bundle> {
  return wrap(`The harness ${name}`, { kind: "harness", name, hash, shipped, content: withModules(content, leaving) });
}

export function unpackHarness(bundle: { label: unknown }): Harness {
  const label = labelSchema.safeParse(bundle.label).data;
  if (!label) throw new Error("it holds no harness");
  const harness = makeHarness(label.name, label.content, label.shipped);
  if (harness.hash !== label.hash) throw new Error(`the harness ${label.name} is not the one that was planned`);
  try {
    const content = withModules(harness.content, arriving);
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
