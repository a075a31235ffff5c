import { isIP } from "node:net";
import ipaddr from "ipaddr.js";

export const NETWORK_MODES = ["public", "no-network", "allowlist"] as const;

/** Where a sandbox may connect, in the terms of Harbor's task.toml. */
export interface NetworkPolicy {
  mode: (typeof NETWORK_MODES)[number];
  /** Lower-case names, `*.` wildcards, addresses and CIDR ranges. Only an allowlist has any. */
  allowedHosts: readonly string[];
}

/** It uses every feature of the kernel that any policy does. */
export const EMPTY_ALLOWLIST: NetworkPolicy = { mode: "allowlist", allowedHosts: [] };

const LABEL = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

/** The leading bits that an address or a CIDR range fixes, as 0s and 1s. Null if the entry is neither. */
export function prefixBits(entry: string): string | null {
  const [, address = "", length] = /^([^/%]+)(?:\/(\d+))?$/.exec(entry) ?? [];
  if (isIP(address) === 0) return null;
  const bytes = ipaddr.parse(address).toByteArray();
  const bits = bytes.map((byte) => byte.toString(2).padStart(8, "0")).join("");
  const fixed = Number(length ?? bits.length);
  // As in Harbor, a range such as 10.0.0.1/8 is a mistake, since it sets bits beyond its prefix.
  return fixed > bits.length || bits.includes("1", fixed) ? null : bits.slice(0, fixed);
}

export function isAllowlistEntry(entry: string): boolean {
  if (prefixBits(entry) !== null) return true;
  const name = entry.replace(/^\*\./, "");
  return isIP(name) === 0 && name.split(".").every((label) => LABEL.test(label));
}
