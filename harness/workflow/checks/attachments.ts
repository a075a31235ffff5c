import { clip } from "../../../lib/text/clip.js";
import { type Part, textParts } from "../../loop/messages.js";
import { FileError, type Sandbox } from "../../sandboxes/sandbox.js";
import type { Changes } from "../tree/snapshot.js";
import { digestIn } from "../tree/snapshot.js";
import { GIT } from "../tree/texts.js";

const IMAGE = /\.(png|jpe?g|webp)$/i;
const REPORT = /\.(xml|tap|trx)$|(^|\/)[^/]*(report|results?)[^/]*\.(json|txt|log)$|(^|\/)test[^/]*\.log$/i;
const IMAGE_BYTES = 2 ** 20;
const REPORT_BYTES = 4 * 2 ** 20;
const MAX_REPORTS = 3;
const MAX_TRIED = 20;
const REPORT_CHARACTERS = 2000;
const STATUS_LINES = 30;

/** Null where there is no git or no repository. */
export async function gitStatus(sandbox: Sandbox): Promise<string | null> {
  const { stdout, exitCode } = await sandbox.exec(`${GIT} status --porcelain -- .`, { timeoutMs: 30_000 });
  if (exitCode !== 0) return null;
  const lines = stdout.split("\n").filter(Boolean);
  const rest = lines.length > STATUS_LINES ? ["[and more]"] : [];
  return clip([...lines.slice(0, STATUS_LINES), ...rest].join("\n"), REPORT_CHARACTERS) || "(clean)";
}

async function read(sandbox: Sandbox, path: string, maxBytes: number): Promise<Buffer | null> {
  try {
    return Buffer.from(await sandbox.readFile(path, maxBytes));
  } catch (error) {
    if (error instanceof FileError) return null;
    throw error;
  }
}

/** Detects the type from the bytes, because a server rejects the whole request if one image is invalid. */
function mediaTypeOf(bytes: Buffer): string | null {
  const head = bytes.toString("latin1", 0, 12);
  const tail = bytes.subarray(-12).toString("latin1");
  if (head.startsWith("\x89PNG\r\n") && tail.includes("IEND")) return "image/png";
  if (head.startsWith("\xff\xd8\xff") && tail.includes("\xff\xd9")) return "image/jpeg";
  return head.startsWith("RIFF") && head.endsWith("WEBP") ? "image/webp" : null;
}

/** JUnit XML without the times and host names, in which two runs differ, and with the failures first. */
function reportText(path: string, text: string): string | null {
  if (text.includes("\0")) return null;
  if (!/\.xml$/i.test(path)) return text;
  if (!/<test(suite|case)/.test(text)) return null;
  const normalised = text.replace(/\s(?:time|timestamp|hostname)="[^"]*"|<!--[^<>]*-->/g, "");
  const [head = "", ...cases] = normalised.split(/(?=<testcase\b)/);
  const failed = (one: string): number => Number(/<(failure|error)\b/.test(one));
  return [head, ...cases.sort((a, b) => failed(b) - failed(a))].map((piece) => piece.trim()).join("\n");
}

const presentFiles = ({ paths, after }: Changes, pattern: RegExp): string[] =>
  paths.filter((path) => pattern.test(path) && digestIn(after, path));

/** The test reports among the changed files, by path. */
export async function testReports(sandbox: Sandbox, changes: Changes): Promise<Map<string, string>> {
  const reports = new Map<string, string>();
  for (const path of presentFiles(changes, REPORT).slice(0, MAX_TRIED)) {
    const text = reportText(path, (await read(sandbox, path, REPORT_BYTES))?.toString() ?? "");
    if (text && reports.size < MAX_REPORTS) reports.set(path, clip(text, REPORT_CHARACTERS));
  }
  return reports;
}

/** The pictures among the changed files, with those named as screenshots first. */
export async function pictures(sandbox: Sandbox, changes: Changes, maxImages: number): Promise<Part[]> {
  const named = (path: string): number => Number(/shot|screen|test-results/i.test(path));
  const paths = presentFiles(changes, IMAGE).sort((a, b) => named(b) - named(a));
  const shown: Part[][] = [];
  for (const path of paths.slice(0, MAX_TRIED)) {
    if (shown.length >= maxImages) break;
    const bytes = await read(sandbox, path, IMAGE_BYTES);
    const mediaType = bytes && mediaTypeOf(bytes);
    if (!bytes || !mediaType) continue;
    shown.push([...textParts(`The picture ${path}:`), { type: "image", mediaType, base64: bytes.toString("base64") }]);
  }
  const rest = paths.length - shown.length;
  return [...shown.flat(), ...textParts(rest > 0 ? `Pictures not shown (too many, large or broken): ${rest}.` : "")];
}
