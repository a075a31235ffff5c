import { existsSync } from "node:fs";
import { readConfig, type SettingsInput } from "../experiments/options.js";
import { CONFIG_FILE } from "../store/paths.js";
import { refuseModelWritten } from "./protection/sandbox-times.js";

/** Reads a config file. One that a model could have written under `work` is refused, unless `trust` is set. */
export function loadConfig(path: string = CONFIG_FILE, trust = false): SettingsInput {
  if (!trust && existsSync(path)) refuseModelWritten(path);
  return readConfig(path);
}
