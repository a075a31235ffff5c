import { existsSync, statSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { createRedactor, type RedactOptions } from "../../experiments/results/redact.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { outputGuard } from "../../store/output-guard.js";
import { DEFAULT_STORE } from "../../store/paths.js";
import { viewStore } from "../../store/store-view.js";
import { dashboardHtml } from "./bundle.js";
import { redactedView } from "./redacted-view.js";
import { type Snapshot, takeSnapshot } from "./snapshot.js";

/** The options of `writeDashboard`. */
export interface DashboardFileOptions extends RedactOptions {
  out: string;
  /** Stored runs. By default, all. */
  from?: string | string[];
  /** The file's greatest size, in millions of bytes. 15 by default, which mail will carry. */
  maxMb?: number;
}

/** The file that `writeDashboard` wrote. */
export interface DashboardFile extends Omit<Snapshot, "replies"> {
  out: string;
  bytes: number;
}

/** For the notices, which are written last. */
const SPARE_BYTES = 2000;

function checkTarget(out: string, store: string): void {
  if (existsSync(out) && statSync(out).isDirectory())
    throw new InputError(`${out} is a folder. Name a file, such as --out ${join(out, "dashboard.html")}.`);
  outputGuard(store)(out);
}

/** Writes the dashboard as one HTML file that needs no server, with likely secrets and local paths removed. */
export async function writeDashboard(options: DashboardFileOptions): Promise<DashboardFile> {
  const { store = DEFAULT_STORE, maxMb = 15 } = options;
  if (!options.out) throw new InputError("--out needs a file's name, such as dashboard.html.");
  if (!(maxMb >= 0.2)) throw new InputError("--max-mb must be 0.2 or more.");
  const out = resolve(options.out);
  checkTarget(out, store);
  const from = [options.from ?? []].flat();
  const redactor = createRedactor({ ...options, store });
  const view = await redactedView(viewStore(store), redactor, from);
  const { runs, notices } = await view.runs();
  if (runs.length === 0 && view.candidates().candidates.length === 0) {
    const why = notices.join(" ") || "Make one with compare or import, or choose another --store.";
    throw new InputError(`There is no run to show in ${store}. ${why}`);
  }
  const bytes = maxMb * 1e6 - Buffer.byteLength((await dashboardHtml({})).html) - SPARE_BYTES;
  const settings = { bytes, onlyRelated: from.length > 0, redact: redactor.text };
  const { replies, ...contents } = await takeSnapshot(view, settings);
  const { html } = await dashboardHtml(replies);
  try {
    await mkdir(dirname(out), { recursive: true });
    await writeFile(out, html);
  } catch (error) {
    throw new InputError(`Cannot write ${out}: ${messageOf(error)}. Choose another --out.`);
  }
  return { out, bytes: Buffer.byteLength(html), ...contents };
}
