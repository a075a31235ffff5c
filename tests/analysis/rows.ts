import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { TestContext } from "vitest";
import type { TrialRow } from "../../analysis/rows.js";
import { trial } from "../../scripts/measure/error-rates/trials.js";
import { readResults } from "../../store/formats/read.js";

export { ARMS, trial } from "../../scripts/measure/error-rates/trials.js";

/** One string for each task, one character for each repeat: 1 passed, 0 failed, ? ungraded. */
export function arm(
  harness: string,
  tasks: string[],
  fields: (task: number) => Partial<TrialRow> = () => ({}),
): TrialRow[] {
  return tasks.flatMap((outcomes, task) =>
    [...outcomes].map((outcome, at) =>
      trial({
        harness,
        task: `task-${task}`,
        repeat: at + 1,
        passed: outcome === "?" ? null : outcome === "1",
        ...fields(task),
      }),
    ),
  );
}

export function many(count: number, outcomes: string): string[] {
  return Array(count).fill(outcomes);
}

export function publicFile(name: string, { skip }: TestContext): string {
  const path = fileURLToPath(new URL(`../../../shared/data/${name}`, import.meta.url));
  skip(!existsSync(path), `${name} is third-party data that is not part of this repository`);
  return path;
}

const tables = new Map<string, Promise<{ rows: TrialRow[] }>>();

export async function publicRows(name: string, context: TestContext): Promise<TrialRow[]> {
  const results = tables.get(name) ?? readResults(publicFile(name, context));
  tables.set(name, results);
  return (await results).rows;
}
