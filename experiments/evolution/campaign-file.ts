import { existsSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import type { Objective } from "../../analysis/evolution.js";
import { InputError } from "../../lib/errors.js";
import { refuseNewerFormat } from "../../lib/files/stored-files.js";
import { writeAtomically } from "../../lib/files/write-atomically.js";
import { canonicalJson } from "../../lib/hash.js";
import { readJson } from "../../lib/input/input-files.js";
import { CAMPAIGN_VERSION } from "../../store/newer.js";
import { campaignPath } from "../../store/paths.js";
import type { Spend } from "../run/run-state.js";
import type { Campaign } from "./campaign.js";

/** What must not change when a campaign is resumed. */
export interface CampaignSettings {
  harness: { name: string; hash: string };
  model: string;
  objective: Objective;
  seed: number;
  repeats: number;
  /** Each task's hash, by name. */
  searchTasks: Record<string, string>;
  holdoutTasks: Record<string, string>;
}

export interface CampaignFile extends Campaign {
  version: number;
  terms: CampaignSettings;
  /** By stage, and for the proposer. */
  spends: Record<string, Spend>;
  /** Why proposals were not tried. */
  skipped: string[];
}

export function readCampaign(store: string, name: string): CampaignFile | null {
  const path = campaignPath(store, name);
  return existsSync(path) ? checkedCampaign(readJson(path), path) : null;
}

export function checkedCampaign(content: unknown, path: string): CampaignFile {
  const file = content as Partial<CampaignFile> | null;
  refuseNewerFormat(path, file?.version, CAMPAIGN_VERSION);
  if (!file?.terms || !Array.isArray(file.rounds)) throw new InputError(`${path} is damaged. Choose another --name.`);
  return file as CampaignFile;
}

/** The stored campaign, or a new one. Throws if the stored one began with other settings. */
export function resumeOrStartCampaign(
  terms: CampaignSettings,
  name: string,
  stored: CampaignFile | null,
): CampaignFile {
  if (!stored) return { version: CAMPAIGN_VERSION, terms, rounds: [], spends: {}, skipped: [] };
  const keys = Object.keys(terms) as (keyof CampaignSettings)[];
  const changed = keys.filter((key) => canonicalJson(terms[key]) !== canonicalJson(stored.terms[key]));
  if (changed.length === 0) return stored;
  const words = changed.map((key) => key.replace("Tasks", " tasks")).join(", ");
  throw new InputError(
    `The campaign "${name}" cannot be resumed, as these have changed: ${words}. Undo that, or choose another --name.`,
  );
}

/** Writes atomically, so a killed process leaves either the old file or the new one. */
export function saveCampaign(store: string, name: string, file: CampaignFile): void {
  const path = campaignPath(store, name);
  mkdirSync(dirname(path), { recursive: true });
  writeAtomically(path, `${JSON.stringify(file, null, 1)}\n`);
}
