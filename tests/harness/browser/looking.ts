import { inflateSync } from "node:zlib";
import { onTestFinished } from "vitest";
import { type Part, textOf } from "../../../harness/loop/messages.js";
import type { Sandbox } from "../../../harness/sandboxes/sandbox.js";
import { terminal } from "../../../harness/tools/commands.js";
import { runTool } from "../../../harness/tools/dispatch.js";
import { screenshotsCheck } from "../../../harness/workflow/checks/screenshots.js";
import { type Item, makeItem } from "../../../harness/workflow/items/item.js";
import { NO_PROGRESS } from "../../../harness/workflow/items/progress.js";
import type { Submission, Verdict, WorkflowContext } from "../../../harness/workflow/parts.js";

export const page = (body: string): string =>
  `<!doctype html><meta name="viewport" content="width=device-width"><style>body{margin:0}</style>${body}`;

/** The check alone, over a real sandbox that holds the files. */
export async function looking(sandbox: Sandbox, files: Record<string, string>, settings: object = {}) {
  onTestFinished(() => sandbox.close());
  for (const [path, text] of Object.entries(files)) await sandbox.writeFile(path, Buffer.from(text));
  const check = screenshotsCheck.make(screenshotsCheck.settings.parse(settings));
  const { signal } = new AbortController();
  const workspace = { sandbox, testCommand: null, isProtected: () => false };
  const run: WorkflowContext["run"] = (_name, command, seconds) =>
    runTool(terminal({ timeoutSeconds: seconds, maxTimeoutSeconds: seconds }), { command }, { ...workspace, signal });
  const context = { workspace, signal, run, progress: () => NO_PROGRESS } as WorkflowContext;
  return {
    check,
    survey: async () => (await check.survey?.(context)) as Part[],
    async judge(given: Partial<Item> = { visual: true }, paths: string[] = []) {
      const item = makeItem({ id: "T1", title: "A page", objective: "A page", ...given });
      const verdict = (await check.judge({ item, changes: { paths } } as Submission, context)) as Verdict;
      const content = verdict.evidence ?? [];
      return { ...verdict, text: textOf({ content }), images: imagesOf(content) };
    },
  };
}

export const imagesOf = (parts: Part[]): Buffer[] =>
  parts.flatMap((part) => (part.type === "image" ? [Buffer.from(part.base64, "base64")] : []));

export const sizeOf = (png: Buffer): number[] => [png.readUInt32BE(16), png.readUInt32BE(20)];

/** The colour of each row's first pixel, as 0xRRGGBB. With nothing to its left, only the pixel above can predict it. */
export function leftEdgeOf(png: Buffer): number[] {
  const chunks: Buffer[] = [];
  for (let at = 8; at < png.length; at += png.readUInt32BE(at) + 12) {
    if (png.toString("latin1", at + 4, at + 8) === "IDAT")
      chunks.push(png.subarray(at + 8, at + 8 + png.readUInt32BE(at)));
  }
  const data = inflateSync(Buffer.concat(chunks));
  const rows = sizeOf(png)[1];
  let pixel = [0, 0, 0];
  return Array.from({ length: rows }, (_, row) => {
    const start = (row * data.length) / rows;
    const share = [0, 0, 1, 0.5, 1][data[start]];
    pixel = pixel.map((above, channel) => (data[start + 1 + channel] + Math.floor(above * share)) & 255);
    return (pixel[0] << 16) | (pixel[1] << 8) | pixel[2];
  });
}
