import { BACKLOG, PLANNING } from "../../../harness/workflow/backlog/layout.js";
import type { Host } from "../../../harness/workflow/parts.js";
import type { Script, Scripted } from "../../support/endpoint.js";
import { byRole, openStudio } from "./studio.js";

export const LIST =
  "# Backlog\r\n## Medium\r\n* [] Write b\r\n## High\r\n- [ ] Write a\r\n## Icebox\r\n- [ ] Someday\r\n";
export const PLAN = "## Goal\nLetters.\n## Verify\n`test -s a`\n## Skills\n- debugging\n";
export const done: Scripted = { text: "Wrote it." };

export async function project(
  worker: Scripted[] | Script,
  { prompt = "", host = {} as Partial<Host>, files = {} } = {},
) {
  const studio = await openStudio(Array.isArray(worker) ? byRole({ worker }) : worker, {
    harness: { extends: "backlog" },
    prompt,
    files: { [BACKLOG]: LIST, [PLANNING]: PLAN, ...files },
    host: { maxItems: 1, unattended: false, ...host },
  });
  return {
    ...studio,
    write: (path: string, text: string) => studio.sandbox.writeFile(path, Buffer.from(text)),
    output: async (command: string) => (await studio.sandbox.exec(command)).stdout,
  };
}
