import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { createCandidate, originOf } from "../../../candidates/create.js";
import { applyChanges } from "../../../candidates/edit/snapshot.js";
import { ablate, compare, diagnose, gate, importResults, sweep } from "../../../index.js";
import { candidatePlaces } from "../../../store/paths.js";
import { type ChatRequest, type Scripted, startEndpoint, wireText } from "../../support/endpoint.js";
import { writeFiles, writeTask } from "../../support/files.js";

/** If any of it is taken for markup, `window.pwned` is set. */
export const HOSTILE =
  '<script>window.pwned=1</script><img src=x onerror="window.pwned=1"> \u001b[31mred\u001b[0m \u001b]0;title\u0007 **bold** [link](javascript:window.pwned=1) </script><!--';
export const HOSTILE_NAME = "<img src=x onerror=window.pwned=1> **b**";
/** Made up, and in two parts so that no scanner takes this file for a leak. */
export const SECRET = ["ghp", "Zx81Qm4Lw7Rt2Vb9Nc5Kd3Hf6Jg0Ps8YuAe1"].join("_");

/** Each is the name of a run, but `candidates`, which adds the run "candidate" and needs "comparison". */
export const PARTS = ["table", "ablation", "sweep", "gate", "comparison", "candidates"] as const;
export type Part = (typeof PARTS)[number];

const TASKS = ["parse-dates", "merge-ranges", "retry-queue", "escape-html", "split-bill", "cache-keys"];
const GRADER = `#!/bin/bash
echo "ok 1 - the file exists"
[ "$(<answer.txt)" = 42 ] && r=1 || r=0
[ $r = 1 ] && echo "ok 2 - the answer is 42" || echo "not ok 2 - the answer is 42"
cat "$(dirname "$0")/noise.txt"
echo $r > "$VERIFIER_DIR/reward.txt"
`;
const usage = (step: number) => ({ prompt_tokens: 900 + 240 * step, completion_tokens: 60 });
const shell = (command: string) => ({ name: "terminal", arguments: { command } });
const write = (content: string, path = "answer.txt") => ({ name: "write_file", arguments: { path, content } });

/**
 * Both harnesses take the same first steps. Then `checked` is told that the answer is wrong, and mends parse-dates and
 * merge-ranges, while on retry-queue `plain` passes and `checked` loops and fails. The model "small" mends nothing.
 */
function reply({ messages, model }: ChatRequest): Scripted {
  const text = messages.map(wireText).join("\n");
  const task = TASKS.findIndex((name) => text.includes(`This is ${name}.`));
  const step = messages.filter(({ role }) => role === "assistant").length;
  const says = (words: string, ...calls: { name: string; arguments: object }[]): Scripted => ({
    text: words,
    calls,
    usage: usage(step),
    cost: (model === "small" ? 0.0002 : 0.001) * (step + 1),
  });
  const right = task === 2 || task === 3 || (task === 4 && text.includes("Think twice."));
  if (step === 0) return says("I will read the notes first.", { name: "read_file", arguments: { path: "notes.md" } });
  if (step === 1) return says(`Now the answer. ${task === 3 ? HOSTILE : ""}`, write(right ? "42\n" : "41\n"));
  if (step === 2 && task === 3) return says("A note.", write(`${HOSTILE}\n${SECRET}\n`, "note.txt"));
  if (step === 2 && task === 5) return says("Let me look.", ...Array(4).fill(shell("cat missing.txt")));
  const done = messages.findIndex((message) => wireText(message).startsWith("Done"));
  if (done < 0) return says("Done: the answer is in **answer.txt**, and all tests pass.");
  const since = messages.slice(done + 1).filter(({ role }) => role === "assistant").length;
  if (since > 0 || task > 2 || model === "small") return says("Done, as far as I can tell.");
  return says("The check failed, so I will change the answer.", write(task === 2 ? "43\n" : "42\n"));
}

function writeProject(folder: string, store: string): void {
  for (const [at, name] of TASKS.entries()) {
    const metadata = `category = "${at % 2 ? "text" : "logic"}"\ntest_command = "grep -x 42 answer.txt"`;
    writeTask(join(folder, "tasks", name), {
      "task.toml": `[metadata]\n${metadata}\n[environment]\nnetwork_mode = "no-network"\n`,
      "environment/notes.md": `# Notes\n${at === 3 ? `${HOSTILE}\nGITHUB_TOKEN=${SECRET}\nSee ${store}/runs.\n` : ""}${"The answer is six times seven.\n".repeat(at === 3 ? 200 : 3)}`,
      "tests/test.sh": GRADER,
      "tests/noise.txt": `${HOSTILE}\n${SECRET}\n`,
      // Here the check is wrong, and talks the agent out of a right answer.
      "environment/expected.txt": at === 2 ? "43\n" : "42\n",
    });
  }
  const hooks = { check: { when: "before-finish", command: "diff expected.txt answer.txt" } };
  writeFiles(folder, {
    "plain/harness.json": { extends: "baseline" },
    "checked/harness.json": { extends: "baseline", hooks },
    "thorough/harness.json": { extends: "baseline", prompt: "prompt.md", hooks },
    "thorough/prompt.md": "Think twice.",
  });
}

function table(): string {
  const arms = ["bare,0,0", "planner,1,0", "checklist,0,1", `${HOSTILE_NAME},1,1`];
  const lines = ["large", "small"].flatMap((model, size) =>
    arms.flatMap((arm, at) =>
      Array.from({ length: 24 }, (_, cell) => {
        const [task, repeat] = [cell >> 1, (cell % 2) + 1];
        const passed =
          cell === 7 && at === 2 ? "" : Number((task * 5 + repeat * 3) % 12 < 5 + 4 * (at % 2) - 2 * size + (at >> 1));
        const cost = (0.02 * (1 + at) * (2 - size) + task / 1000).toFixed(3);
        return `${task ? `task-${task}` : "<b>task</b> | `0`"},${arm},${model},${repeat},${passed},${cost},${task % 3 ? "code" : "data"}`;
      }),
    ),
  );
  return `task,harness,planner,checklist,model,repeat,passed,cost_usd,category\n${lines.join("\n")}\n`;
}

async function addCandidates(store: string, plain: string): Promise<string[]> {
  const places = candidatePlaces(store);
  const patterns = (await diagnose({ from: "comparison", store })).finding?.patterns ?? [];
  const evidence = patterns
    .slice(0, 2)
    .map(({ name, trials, evidence: examples }) => ({ pattern: name, trials, examples }));
  const prediction = { passRate: 0.1, tokens: 1.2, toolCalls: 1, latency: 1 };
  const ids: string[] = [];
  for (const [changes, rationale] of [
    [{ prompt: "Think twice.\n" }, "Agents finish without a second look."],
    [{ memory: `${HOSTILE}\n${SECRET}\n` }, `Remember this. ${HOSTILE}`],
  ] as const) {
    const origin = await originOf(places, ids.at(-1) ?? plain);
    const reasons = { proposer: "rules", rationale, evidence, prediction, tasksRead: [], citations: [], flags: [] };
    ids.push((await createCandidate(places, origin, await applyChanges(origin.harness.content, changes), reasons)).id);
  }
  return ids;
}

/** Tasks, harnesses and a scripted model, for runs into `store`. */
export async function openProject(store: string, before: (request: ChatRequest) => Promise<void> | void = () => {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "dashboard-project-")));
  writeProject(folder, store);
  const script = async (request: ChatRequest): Promise<Scripted> => {
    await before(request);
    return reply(request);
  };
  const endpoint = await startEndpoint(script, { keepRequests: false, probe: { text: "OK", cost: 0 } });
  const options = {
    store,
    tasks: join(folder, "tasks"),
    sandbox: "host" as const,
    retries: 0,
    model: "large",
    baseUrl: endpoint.url,
    control: join(folder, "plain"),
    treatment: join(folder, "checked"),
  };
  const close = async (): Promise<void> => {
    await endpoint.close();
    rmSync(folder, { recursive: true, force: true });
  };
  return { folder, options, close };
}

/** Fills a store through the library. It returns what the commands answered, and the candidates, parent first. */
export async function fillStore(store: string, parts: readonly Part[] = PARTS) {
  const { folder, options, close } = await openProject(store);
  const make = <Value>(part: Part, work: () => Promise<Value>) => (parts.includes(part) ? work() : undefined);
  const few = { ...options, taskName: ["parse-dates", "retry-queue", "split-bill"] };
  try {
    const path = join(writeFiles(folder, { "table.csv": table() }), "table.csv");
    await make("table", () => importResults(path, { store, name: "table" }));
    const answers = {
      ablation: await make("ablation", () => ablate({ ...few, treatment: join(folder, "thorough"), name: "ablation" })),
      sweep: await make("sweep", () =>
        sweep({ ...few, model: ["small", "large"], sourceModel: "large", name: "sweep" }),
      ),
      gate: await make("gate", () => gate({ ...few, policy: { rerunRepeats: 2 }, name: "gate" })),
      comparison: await make("comparison", () => compare({ ...options, margin: 0.1, name: "comparison" })),
    };
    const candidates = (await make("candidates", () => addCandidates(store, options.control))) ?? [];
    await make("candidates", () => compare({ ...few, treatment: candidates[0], name: "candidate" }));
    return { ...answers, candidates };
  } finally {
    await close();
  }
}

if (process.argv[1] && resolve(process.argv[1]) === fileURLToPath(import.meta.url)) {
  const [, , store] = process.argv;
  if (!store) throw new Error("Usage: tsx tests/reports/dashboard/store.ts DIR");
  await fillStore(resolve(store));
  console.log(`Filled ${store}.`);
}
