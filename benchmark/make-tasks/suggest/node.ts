import { z } from "zod";
import { parseJson } from "../../grading/reward.js";
import type { Project, ProjectCommands } from "./project.js";

const table = z.record(z.string(), z.string()).catch({});
const manifestSchema = z.object({
  scripts: table,
  dependencies: table,
  devDependencies: table,
  packageManager: z.string().catch(""),
});
type Manifest = z.output<typeof manifestSchema>;

/** Steps of a test script that judge style, types or coverage. A task is graded by its tests alone. */
const CHECK =
  /^(npx )?(eslint|prettier|xo|standard|biome|oxlint|jshint|tsd|tsc\b.*--noEmit|(nyc|c8) (report|check-coverage))\b/;
const CHECK_SCRIPT = /lint|format|prettier|(^|[:-])type/;
const SCRIPT_CALL = /^(?:npm run|npm|pnpm run|pnpm|yarn run|yarn)(?: -s| --silent)? ([\w:.-]+)$/;
const NO_TESTS = /no test specified/;
const MAX_SCRIPT_DEPTH = 5;
const BUILT_IMPORT = /["'](?:\.\.?\/)+(dist|build|lib|out)\b/g;
/** The newest pnpm that reads each version of its lock file. */
const PNPM_FOR_LOCK: Record<string, string> = { 5: "7", 6: "8", 9: "10" };

/** The commands that a script runs, with the scripts that it calls written out. A check becomes null. */
function stepsOf(scripts: Manifest["scripts"], name: string, depth = 0): (string | null)[] {
  const steps = [scripts[`pre${name}`], scripts[name]].flatMap((script) => script?.split("&&") ?? []);
  return steps.flatMap((untrimmed) => {
    const step = untrimmed.trim();
    const called = SCRIPT_CALL.exec(step)?.[1];
    if (CHECK.test(step) || (called && CHECK_SCRIPT.test(called))) return [null];
    return called && scripts[called] && depth < MAX_SCRIPT_DEPTH ? stepsOf(scripts, called, depth + 1) : [step];
  });
}

/** Whether the tests import files that only a build makes. */
function needsBuild({ paths, text }: Project): boolean {
  const tests = paths.filter((path) => /(test|spec).*\.[cm]?[jt]sx?$/.test(path));
  const folders = new Set(tests.flatMap((path) => [...text(path).matchAll(BUILT_IMPORT)].map(([, folder]) => folder)));
  return [...folders].some((folder) => !paths.some((path) => new RegExp(`(^|/)${folder}[/.]`).test(path)));
}

function testCommandOf(project: Project, { scripts, devDependencies }: Manifest, manager: string): string {
  const hasScript = scripts.test && !NO_TESTS.test(scripts.test);
  const steps = hasScript ? stepsOf(scripts, "test") : [];
  const kept = steps.filter((step) => step !== null);
  const isBuilt = kept.some((step) => /build|tsc/.test(step));
  const build = scripts.build && !isBuilt && needsBuild(project) ? `${manager} run build && ` : "";
  if (kept.length === 0) {
    const runner = ["vitest", "jest", "mocha", "ava"].find((name) => name in devDependencies);
    return build + (runner ? `npx ${runner}` : "node --test");
  }
  if (kept.length === steps.length) return `${build}${manager} test`;
  const [only = ""] = kept;
  if (kept.length === 1 && /^(vitest|jest|mocha|ava|tap|tape|uvu|c8|nyc)\b/.test(only)) {
    return `${build}${manager === "yarn" ? "yarn" : "npx"} ${only}`;
  }
  return `export PATH="$PWD/node_modules/.bin:$PATH"; ${build}${kept.join(" && ")}`;
}

/** The project's own install scripts need its source, so scripts run afterwards, and may fail. */
function setupOf({ has, text }: Project, { packageManager }: Manifest, manager: string): string {
  const pinned = /^\w+@(\d[\w.-]*)/.exec(packageManager)?.[1];
  if (manager === "pnpm") {
    const lockVersion = /^lockfileVersion: ['"]?(\d+)/m.exec(text("pnpm-lock.yaml"))?.[1] ?? "";
    const install = "pnpm install --no-frozen-lockfile --ignore-scripts && { pnpm rebuild || true; }";
    return `npm install --global --force pnpm@${pinned ?? PNPM_FOR_LOCK[lockVersion] ?? "10"} && ${install}`;
  }
  if (manager === "yarn") {
    if (has(".yarnrc.yml")) return "corepack enable && yarn install";
    return "npm install --global --force yarn@1 && yarn install --ignore-scripts --ignore-engines && { npm rebuild || true; }";
  }
  const unlocked = "npm install --ignore-scripts --legacy-peer-deps --no-package-lock";
  const isLocked = has("package-lock.json") || has("npm-shrinkwrap.json");
  return `${isLocked ? `{ npm ci --ignore-scripts || ${unlocked}; }` : unlocked} && { npm rebuild || true; }`;
}

export function nodeCommands(project: Project): ProjectCommands | null {
  const { has, paths, text } = project;
  const manifest = manifestSchema.safeParse(parseJson(text("package.json"))).data;
  if (!manifest) {
    const usesNodeTest = paths.some((path) => /\.[cm]?js$/.test(path) && /["']node:test["']/.test(text(path)));
    return usesNodeTest ? { testCommand: "node --test" } : null;
  }
  const byLockFile = (has("pnpm-lock.yaml") && "pnpm") || (has("yarn.lock") && "yarn") || "npm";
  const manager = /^(npm|pnpm|yarn)@/.exec(manifest.packageManager)?.[1] ?? byLockFile;
  const testCommand = testCommandOf(project, manifest, manager);
  const hasDependencies = Object.keys({ ...manifest.dependencies, ...manifest.devDependencies }).length > 0;
  const needsSetup = hasDependencies || manager !== "npm" || text("package.json").includes('"workspaces"');
  return needsSetup ? { testCommand, setup: setupOf(project, manifest, manager) } : { testCommand };
}
