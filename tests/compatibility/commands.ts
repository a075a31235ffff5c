import type { Command } from "commander";
// esbuild keeps the folder that it was loaded in, which must not be a command's temporary one.
import "esbuild";
import { vi } from "vitest";
import type { CommandName } from "../../scripts/cli/catalogue.js";
import { runSession } from "../../scripts/cli/session.js";

type Script = [program: Command, action: Parameters<typeof runSession>[1]];

const { handed } = vi.hoisted(() => ({ handed: [] as unknown[] }));

// A script hands its flags and its action to `main`. Taking them there lets one process run a hundred commands.
vi.mock("../../scripts/cli/main.js", async (original) => ({
  ...(await original<object>()),
  main: async (...script: unknown[]) => void handed.push(script),
}));

const scripts = new Map<string, Script>();
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export async function scriptOf(name: string): Promise<Script> {
  if (!scripts.has(name)) {
    await import(/* @vite-ignore */ `../../scripts/${name as CommandName}.ts`);
    scripts.set(name, handed.pop() as Script);
  }
  return scripts.get(name) as Script;
}

/** Runs a command with --json in this process. A server that it starts is closed again. */
export async function runCommand([name = "", ...words]: string[], folder: string) {
  const [program, action] = await scriptOf(name);
  const [cwd, listeners] = [process.cwd(), SIGNALS.map((signal) => process.listeners(signal))];
  const [stdout, stderr] = [process.stdout, process.stderr].map((stream) =>
    vi.spyOn(stream, "write").mockReturnValue(true),
  );
  const stop = new AbortController();
  try {
    process.chdir(folder);
    program.parse([...words, "--json"], { from: "user" });
    const code = await runSession(program, (context) =>
      action({ ...context, options: { ...context.options, signal: stop.signal } }),
    );
    return { code, json: JSON.parse(stdout.mock.calls.map(([text]) => text).join("")) };
  } finally {
    stop.abort();
    process.chdir(cwd);
    for (const spy of [stdout, stderr]) spy.mockRestore();
    for (const [at, signal] of SIGNALS.entries())
      for (const listener of process.listeners(signal))
        if (!listeners[at].includes(listener)) process.off(signal, listener);
  }
}

/** A use of each command on a fixture's store, in an order in which all of them succeed. */
export function storeCommands(url: string, accepted: string): Record<string, string[]> {
  const model = `--tasks tasks --sandbox host --model scripted --base-url ${url}`;
  const pair = "--control baseline --treatment check-before-finish";
  const lines = {
    "run-benchmark": `run-benchmark --harness baseline --task-name task-1 ${model}`,
    "run-benchmark --dry-run": `run-benchmark --dry-run ${model}`,
    "demo --dry-run": "demo --dry-run",
    "check-tasks": "check-tasks --tasks tasks/task-1 --sandbox host",
    compare: `compare --from forked ${pair}`,
    ablate: "ablate --from ablation",
    gate: "gate --from imported --model small --control old --treatment new",
    sweep: "sweep --from results.csv --control old --treatment new --source-model small",
    diagnose: "diagnose --from forked",
    report: "report --from forked",
    evolve: `evolve --harness mine --name campaign --rounds 1 --count 1 --task-name task-[12] --task-name unseen-* ${model}`,
    propose: "propose --from forked --harness baseline --tasks tasks",
    "candidates new": "candidates new another",
    "candidates list": "candidates list",
    "candidates show": `candidates show ${accepted}`,
    "candidates revert": `candidates revert ${accepted}`,
    "candidates accept": `candidates accept ${accepted}`,
    "show RUN": "show forked",
    "runs list": "runs list",
    import: "import results.csv --name again",
    export: "export --from forked --format csv --out trials.csv",
    dashboard: "dashboard --port 0",
    "dashboard --out": "dashboard --out page.html --from imported",
  };
  const entries = Object.entries(lines).map(([use, line]) => [use, [...line.split(" "), "--store", "store"]]);
  return { ...Object.fromEntries(entries), query: ["query", "SELECT 1 AS one", "--store", "store"] };
}

export function workCommands(url: string): Record<string, string[]> {
  const model = ["--sandbox", "host", "--model", "scripted", "--base-url", url];
  return {
    "work status": ["work", "status", "project"],
    work: ["work", "project", "--max-runs", "1", ...model],
    "work stop": ["work", "stop", "project"],
    "work health": ["work", "health", "project", ...model],
    "work init": ["work", "init", "project"],
    "work archive": ["work", "archive", "project"],
  };
}
