import { accessSync, constants, existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { isBuiltin } from "../harness/models/builtin/variants.js";
import { keyVariables } from "../harness/models/profiles.js";
import { resolveModel } from "../harness/models/resolve.js";
import { backendOf } from "../harness/sandboxes/backend.js";
import { isOnPath } from "../harness/sandboxes/local/on-path.js";
import { ISOLATING_KINDS, type SandboxKind } from "../harness/sandboxes/registry.js";
import { messageOf } from "../lib/errors.js";
import { plural } from "../lib/text/wording.js";
import { withDatabase } from "../store/database/database.js";
import { runKinds } from "../store/stored-runs.js";
import { type RunOptions, type Settings, settingsOf } from "./options.js";
import { findTasks } from "./tasks/find-tasks.js";

/** `absent` is something optional that is not there. `broken` stops every run, or the one that was asked about. */
export interface Diagnosis {
  name: string;
  status: "ok" | "absent" | "broken";
  /** What was found, and how to fix it. */
  detail: string;
}

/** `check` returns what it found, or throws what is wrong. */
async function runCheck(
  name: string,
  failureStatus: Diagnosis["status"],
  check: () => Promise<string> | string,
): Promise<Diagnosis> {
  try {
    return { name, status: "ok", detail: await check() };
  } catch (error) {
    return { name, status: failureStatus, detail: messageOf(error) };
  }
}

function requireThat(condition: boolean, found: string, fix: string): string {
  if (!condition) throw new Error(fix);
  return found;
}

async function checkStore(store: string): Promise<string> {
  let nearest = resolve(store);
  while (!existsSync(nearest)) nearest = dirname(nearest);
  accessSync(nearest, constants.W_OK);
  return `${store}, ${plural((await withDatabase(store, "read", runKinds)).size, "run")}`;
}

async function checkSandbox(kind: SandboxKind, settings: Settings): Promise<Diagnosis[]> {
  const { check, optionalChecks = {} } = await backendOf(kind);
  const works = await runCheck(kind, settings.sandbox === kind ? "broken" : "absent", check);
  if (works.status !== "ok") return [works];
  const parts = Object.entries(optionalChecks).map(([name, part]) => runCheck(name, "absent", () => part(settings)));
  return [works, ...(await Promise.all(parts))];
}

/** A model without tool calls can still serve a harness with the text protocol, so that has a row of its own. */
async function checkModel(name: string, settings: Settings, signal: AbortSignal): Promise<Diagnosis[]> {
  const answers = await runCheck(name, "broken", async () => {
    const source = resolveModel(name, settings);
    const { unreachable, contextWindow, reportsCost } = await source.probe(signal);
    const found = `answers; context window ${contextWindow ?? "unknown"}; cost ${reportsCost ? "known" : "unknown"}`;
    return requireThat(unreachable === null, source.notice ?? found, String(unreachable));
  });
  if (answers.status !== "ok" || isBuiltin(name)) return [answers];
  const tools = await runCheck(`${name} tools`, "absent", async () => {
    const warnings: string[] = [];
    const source = resolveModel(name, { ...settings, onWarning: (warning) => warnings.push(warning) });
    const problem = (await source.probe(signal, { tools: true })).unreachable ?? warnings[0];
    return requireThat(problem === undefined, "reach the model", String(problem));
  });
  return [answers, tools];
}

/** The queue's code is loaded only when a queue is named. */
async function checkQueue(url: string): Promise<Diagnosis[]> {
  const { surveyQueue } = await import("./queue/survey.js");
  const survey = surveyQueue(url);
  const queue = await runCheck("queue", "broken", async () => {
    const { server, policy } = await survey;
    const fix = `${server} may evict records: its maxmemory-policy is ${policy}. Set it to noeviction.`;
    return requireThat(policy === null || policy === "noeviction", server, fix);
  });
  if (queue.status !== "ok") return [queue];
  const { version, ready, foreign } = await survey;
  const slots = ready.reduce((sum, { concurrency }) => sum + concurrency, 0);
  const others = foreign.map((worker) => `${worker.id} at ${worker.version}`);
  const refused = foreign.length > 0 ? ` Refused, as this is version ${version}: ${others.join(", ")}.` : "";
  const found =
    ready.length > 0
      ? `${ready.length} ready, for ${plural(slots, "group")} at once.`
      : "None is ready, so a run would wait. Start one with `worker --queue URL`.";
  return [queue, { name: "workers", status: ready.length > 0 ? "ok" : "absent", detail: found + refused }];
}

/** What is installed and reachable. It makes a few small calls to each model that the options name, and to no other. */
export async function doctor(options: RunOptions = {}): Promise<Diagnosis[]> {
  const settings = settingsOf(options);
  const signal = options.signal ?? new AbortController().signal;
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  const keys = keyVariables(settings.profiles);
  const setKeys = keys.filter((key) => process.env[key]);
  const sandboxes = await Promise.all(ISOLATING_KINDS.map((kind) => checkSandbox(kind, settings)));
  return Promise.all([
    runCheck("node", "broken", () =>
      requireThat(major > 20 || (major === 20 && minor >= 19), process.version, "Install Node 20.19 or later."),
    ),
    runCheck("bash", "broken", () => requireThat(isOnPath("bash"), "on PATH", "Install bash. On Windows, use WSL2.")),
    runCheck("store", "broken", () => checkStore(settings.store)),
    runCheck("tasks", "broken", async () => plural((await findTasks(settings, options)).tasks.length, "task")),
    ...sandboxes.flat(),
    runCheck("python3", "absent", () =>
      requireThat(
        isOnPath("python3"),
        "on PATH",
        "Outside Docker, Python tasks are skipped. Install Python 3 to run them.",
      ),
    ),
    runCheck("chromium", "absent", () =>
      requireThat(
        isOnPath("chromium"),
        "on PATH",
        "Outside Docker, web tasks are skipped. Install Chromium to run them.",
      ),
    ),
    runCheck("keys", "absent", () =>
      requireThat(
        setKeys.length > 0,
        `set: ${setKeys.join(", ")}`,
        `For a hosted model, set one of ${keys.join(", ")}.`,
      ),
    ),
    ...(await Promise.all(settings.model.map((name) => checkModel(name, settings, signal)))).flat(),
    ...(settings.queue ? await checkQueue(settings.queue) : []),
  ]);
}
