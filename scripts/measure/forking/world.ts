import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Random } from "../../../lib/random.js";
import { type ChatRequest, type ScriptedReply, wireText } from "../../../tests/support/endpoint.js";

/** A scripted model that answers at random, on tasks whose true pass rates are known. It is no language model. */
export interface World {
  tasks: number;
  steps: number;
  /** The share of failures that the model fixes when it is shown the failing tests. */
  rescue: number;
  /** Every so many tasks, the model works through a file with a random name. 0 for never. */
  temporaryEvery: number;
}

/** Spread evenly from 0.2 to 0.8. */
function chanceOf(task: number, { tasks }: World): number {
  return 0.2 + (0.6 * (task - 0.5)) / tasks;
}

export function truthOf({ rescue }: World): { control: number; treatment: number; effect: number } {
  return { control: 0.5, treatment: 0.5 + 0.5 * rescue, effect: 0.5 * rescue };
}

export function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** Writes the tasks, and a harness whose three components all act late. */
export function writeWorld(folder: string, world: World): { tasks: string; late: string } {
  for (let task = 1; task <= world.tasks; task++) {
    const inside = (path: string): string => join(folder, "tasks", `task-${task}`, path);
    write(
      inside("task.toml"),
      '[metadata]\ntest_command = "grep -x 42 answer.txt"\n[environment]\nallow_internet = false\n',
    );
    write(inside("instruction.md"), `Task ${task}: write the answer to answer.txt.`);
    write(inside("tests/test.sh"), 'read -r answer <answer.txt; echo $((answer == 42)) >"$VERIFIER_DIR/reward.txt"\n');
  }
  const middleware = { "check-before-finish": true, "loop-breaker": true, "output-cap": { chars: 400 } };
  write(join(folder, "late", "harness.json"), JSON.stringify({ extends: "baseline", middleware }));
  return { tasks: join(folder, "tasks"), late: join(folder, "late") };
}

const terminal = (command: string): ScriptedReply["calls"] => [{ name: "terminal", arguments: { command } }];

function callsAt(step: number, request: ChatRequest, world: World, random: Random): ScriptedReply["calls"] {
  const task = Number(/Task (\d+)/.exec(wireText(request.messages[1]))?.[1]);
  const latest = wireText(request.messages.at(-1));
  const usesTemporary = world.temporaryEvery > 0 && task % world.temporaryEvery === 0;
  const left = world.steps - step;
  if (left < 0) {
    const isFirstWarning = left === -1 && latest.includes("the tests fail");
    return isFirstWarning && random() < world.rescue ? terminal("echo 42 >answer.txt") : [];
  }
  if (left === 0) return [];
  if (left === 1) {
    const answer = random() < chanceOf(task, world) ? 42 : 0;
    if (!usesTemporary) return terminal(`echo ${answer} >answer.txt`);
    // Had the trial been shown its sibling's name in place of its own, this would fail.
    const file = /scratch\.\d+/.exec(latest)?.[0];
    return terminal(`[ -f ${file} ] && echo ${answer} >answer.txt`);
  }
  if (left === 2)
    return terminal(usesTemporary ? "f=scratch.$RANDOM$RANDOM$RANDOM; : >$f; echo $f" : "printf '%0900d' 0");
  if (left <= 5) return terminal('echo "3 passed in 0.$RANDOM s"');
  // A call that is refused before it reaches the sandbox keeps a long trial cheap to simulate.
  return [{ name: "read_file", arguments: { path: `../note-${step}` } }];
}

/** Each reply holds a random word, so two trials' requests are equal only if they really shared their replies. */
export function scriptOf(world: World, random: Random): (request: ChatRequest) => ScriptedReply {
  return (request) => {
    const step = request.messages.filter(({ role }) => role === "assistant").length + 1;
    return { text: `Thought ${random().toString(36).slice(2)}.`, calls: callsAt(step, request, world, random) };
  };
}
