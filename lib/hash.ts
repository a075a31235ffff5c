import { createHash } from "node:crypto";
import { isObject } from "./is-object.js";

/** 64 bits of SHA-256 in hex: short enough to print, long enough that a store never sees a collision. */
export const shortHash = (sha256: string): string => sha256.slice(0, 16);

export function hashBytes(bytes: string | Uint8Array): string {
  return shortHash(createHash("sha256").update(bytes).digest("hex"));
}

/** JSON in which the order of keys does not matter. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, inner: unknown) =>
    isObject(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
}

export function hashJson(value: unknown): string {
  return hashBytes(canonicalJson(value));
}
