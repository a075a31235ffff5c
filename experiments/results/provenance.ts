import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { basename } from "node:path";
import type { TrialRow } from "../../analysis/rows.js";
import { groupBy } from "../../lib/collections.js";
import { hashJson } from "../../lib/hash.js";
import { packageVersion } from "../../lib/package-files.js";
import { listed, plural, whole } from "../../lib/text/wording.js";
import { readRun, type StoredArm, type StoredRun } from "../../store/stored-runs.js";
import type { CampaignFile } from "../evolution/campaign-file.js";

/** The named values that a report lists, so that its result can be reproduced. */
export type ProvenanceEntries = [name: string, value: string][];

function knownEntries(entries: [string, unknown][]): ProvenanceEntries {
  return entries.filter(([, value]) => value !== undefined).map(([name, value]) => [name, String(value)]);
}

export function commandEntries(command: string | undefined): ProvenanceEntries {
  return knownEntries([
    ["Command", command || undefined],
    ["Versions", `harness-lab ${packageVersion()}, Node ${process.versions.node}`],
  ]);
}

function taskSetEntry(hashes: ReadonlyMap<string, string | null>): [string, string | undefined] {
  const isKnown = hashes.size > 0 && [...hashes.values()].every((hash) => hash !== null);
  return ["Hash of the task set", isKnown ? hashJson(Object.fromEntries(hashes)) : undefined];
}

function sizeEntries(rows: readonly TrialRow[]): ProvenanceEntries {
  const hashes = new Map<string, string | null>();
  let repeats = 0;
  for (const { task, taskHash, repeat } of rows) {
    hashes.set(task, taskHash);
    repeats = Math.max(repeats, repeat);
  }
  return knownEntries([
    ["Trials", whole(rows.length)],
    ["Tasks", whole(hashes.size)],
    ["Repeats", repeats > 1 ? `up to ${whole(repeats)}` : repeats],
    taskSetEntry(hashes),
  ]);
}

/** Not every agent CLI forks, and none did in the first release, so the rows decide: only a forked trial has a path. */
function describeForking({ settings: { fork }, arms, rows }: StoredRun): string | undefined {
  if (!fork) return fork === undefined ? undefined : "off";
  const forkedHarnesses = new Set(rows.filter(({ path }) => path !== null).map(({ harness }) => harness));
  const agentOf = ({ content }: StoredArm): string => hashJson([content.agent]);
  const forkedAgents = new Set(arms.filter(({ harness }) => forkedHarnesses.has(harness)).map(agentOf));
  const forking = arms.filter((arm) => !("agent" in arm.content) || forkedAgents.has(agentOf(arm))).length;
  if (forking === arms.length) return "on";
  return forking > 1 ? "on, but not for every agent CLI" : "off, as this run's agent CLIs do not fork";
}

const LIMITS: Record<string, (limit: number) => string> = {
  steps: (limit) => plural(limit, "step"),
  tokens: (limit) => plural(limit, "token"),
  costUsd: (limit) => `$${limit}`,
  seconds: (limit) => `${limit} s`,
  protocolErrors: (limit) => `${plural(limit, "unusable reply", "unusable replies")} in a row`,
};

function limitsOf({ content }: StoredArm): string {
  const limits = Object.entries(LIMITS).flatMap(([name, worded]) => {
    const limit = content[`limits.${name}`];
    return typeof limit === "number" ? worded(limit) : [];
  });
  return limits.join(", ") || "none";
}

function limitEntries(arms: readonly StoredArm[]): ProvenanceEntries {
  const groups = [...groupBy(arms, limitsOf)];
  return groups.map(([limits, own]) => {
    const harnesses = [...new Set(own.map(({ harness }) => harness))];
    return [groups.length > 1 ? `Limits of ${listed(harnesses, 3)}` : "Limits of a trial", limits];
  });
}

function settingEntries(run: StoredRun): ProvenanceEntries {
  const { seed, sandbox, source, fingerprint, release } = run.settings;
  const images = run.images
    .filter((image) => image !== sandbox)
    .map((image) => image.replace("sha256:", "").slice(0, 12));
  return knownEntries([
    ["Run made by", release && `harness-lab ${release}`],
    ["Imported from", source && basename(String(source))],
    ["Hash of the imported results", fingerprint],
    ["Seed", seed],
    ["Forking", describeForking(run)],
    ["Sandbox", sandbox],
    ["Images", images.length > 0 ? listed(images) : undefined],
  ]);
}

function modelEntries({ arms }: StoredRun): ProvenanceEntries {
  return [...new Map(arms.map((arm) => [`Hash of ${arm.model}'s settings`, arm.modelHash]))];
}

function judgeEntries({ judges = [] }: StoredRun): ProvenanceEntries {
  return judges.map(({ metric, model, hash }) => [`Judge of ${metric}`, `${model}, with the hash ${hash}`]);
}

export function runEntries(run: StoredRun, rows: readonly TrialRow[]): ProvenanceEntries {
  const harnesses = new Map(run.arms.map((arm) => [`Hash of ${arm.harness}`, arm.harnessHash]));
  return [
    ...settingEntries(run),
    ...limitEntries(run.arms),
    ...sizeEntries(rows),
    ...harnesses,
    ...modelEntries(run),
    ...judgeEntries(run),
  ];
}

/** A file's hash is what `sha256sum` prints. A folder's is that of the rows read from it. */
export async function fileEntries(
  path: string,
  all: readonly TrialRow[],
  selected: readonly TrialRow[],
): Promise<ProvenanceEntries> {
  const hash = createHash("sha256");
  const isFile = (await stat(path)).isFile();
  if (isFile) for await (const chunk of createReadStream(path)) hash.update(chunk);
  else for (const row of all) hash.update(JSON.stringify(row));
  return [[isFile ? "SHA-256 of the file" : "SHA-256 of the rows read", hash.digest("hex")], ...sizeEntries(selected)];
}

/** A campaign's runs share their settings, so the first that is still stored speaks for all. */
export async function campaignEntries(
  store: string,
  { terms }: CampaignFile,
  runs: readonly string[],
): Promise<ProvenanceEntries> {
  const { seed, harness, repeats, searchTasks, holdoutTasks } = terms;
  let run: StoredRun | null = null;
  for (const name of runs) run ??= await readRun(store, name).catch(() => null);
  const own = run?.arms.filter((arm) => arm.harnessHash === harness.hash) ?? [];
  return knownEntries([
    ["Seed", seed],
    // Each stage has a seed of its own, drawn from the campaign's.
    ...(run ? settingEntries(run).filter(([name]) => name !== "Seed") : []),
    ...limitEntries(own),
    ["Repeats in the search", repeats],
    ["Hash of the search tasks", hashJson(searchTasks)],
    ["Hash of the holdout tasks", hashJson(holdoutTasks)],
    [`Hash of ${harness.name}`, harness.hash],
    ...(run ? modelEntries(run) : []),
    ["Runs", runs.join(", ") || undefined],
  ]);
}
