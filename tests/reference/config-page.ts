import { z } from "zod";
import { gatePolicySchema } from "../../analysis/gate/policy.js";
import { settingsSchema } from "../../experiments/options.js";
import { shippedProfiles } from "../../harness/models/profiles.js";
import { CONFIG_FILE } from "../../store/paths.js";
import { scriptOf } from "../compatibility/commands.js";
import { code, codeList, page, table } from "./markdown.js";
import { keyRows, keyTable } from "./schema-keys.js";

/** The config file's schema, in which a key with no description of its own has that of its flag. */
async function describedSettings(): Promise<z.ZodType> {
  const [{ options }] = await scriptOf("run-benchmark");
  const keys = Object.entries(settingsSchema.shape).map(([key, schema]) => {
    const flag = options.find((option) => option.attributeName() === key);
    return [key, schema.description || !flag ? schema : schema.describe(flag.description)];
  });
  return z.object(Object.fromEntries(keys));
}

function profileTable(): string {
  const rows = Object.entries(shippedProfiles).map(([name, { baseUrl = "", apiKeyEnv, protocol, ...others }]) => [
    code(name),
    code(baseUrl),
    code(protocol ?? "chat"),
    apiKeyEnv ? code(apiKeyEnv) : "",
    codeList(Object.entries(others).map(([key, value]) => `${key}: ${JSON.stringify(value)}`)),
  ]);
  return table(["Profile", "Base URL", "Protocol", "Key variable", "Other keys"], rows);
}

export async function configPage(): Promise<string> {
  const rows = keyRows(await describedSettings());
  const isOfProfile = ([key]: string[]): boolean => key.startsWith("`profiles");
  const repeatsProfileKey = ([key]: string[]): boolean => key.startsWith("`profiles.NAME.models.NAME.");
  return page(
    "Configuration",
    `## ${CONFIG_FILE}`,
    "Commands read this file from the current folder. A key is its flag in camelCase, and the flag wins. A repeatable flag's key takes one value or a list.",
    keyTable(rows.filter((row) => !isOfProfile(row))),
    "## Profiles",
    keyTable(rows.filter((row) => isOfProfile(row) && !repeatsProfileKey(row))),
    "## Shipped profiles",
    profileTable(),
    "## Gate policy",
    "These are the keys of the JSON file that `--policy` names.",
    keyTable(keyRows(gatePolicySchema)),
  );
}
