import { openLink } from "./connection.js";
import { type Heartbeat, SILENCE_MS } from "./protocol.js";
import { readRegistry } from "./registry.js";
import { ownVersion } from "./version.js";

export interface Survey {
  /** The server's version and address, with no password. */
  server: string;
  /** The server's `maxmemory-policy`, or null if it does not say. */
  policy: string | null;
  /** The version of harness-lab in this process. */
  version: string;
  /** The workers that a run would use now. */
  ready: Heartbeat[];
  /** The workers of other versions, each with its version. */
  foreign: string[];
}

/** What a coordinator would find at this queue. It sends no job. */
export async function surveyQueue(url: string): Promise<Survey> {
  const link = await openLink(url);
  try {
    const [info, registry] = await Promise.all([link.redis.info(), readRegistry(link.redis)]);
    const field = (name: string): string | null => new RegExp(`^${name}:(\\S+)`, "m").exec(info)?.[1] ?? null;
    const version = ownVersion();
    const live = registry.filter(({ ageMs, heartbeat }) => ageMs < SILENCE_MS && !heartbeat.left);
    return {
      server: `Redis ${field("redis_version") ?? "of an unknown version"} at ${link.address}`,
      policy: field("maxmemory_policy"),
      version,
      ready: live
        .map(({ heartbeat }) => heartbeat)
        .filter((heartbeat) => heartbeat.version === version && heartbeat.slots > 0),
      foreign: live
        .filter(({ heartbeat }) => heartbeat.version !== version)
        .map(({ id, heartbeat }) => `${id} at ${heartbeat.version}`),
    };
  } finally {
    link.close();
  }
}
