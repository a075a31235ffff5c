import { getBOMEncoding } from "@exodus/bytes/encoding.js";
import { decode } from "../../../lib/input/decoding.js";

/** Keeps the BOM and the line breaks, so that `encodeLike` gives the same bytes for what was not edited. */
export function decodeExactly(bytes: Uint8Array, path: string): string {
  return decode(bytes, path, { keepBom: true, advice: "Save it as UTF-8." });
}

/** In UTF-16 if the file that it replaces has that byte order mark, and otherwise in UTF-8. */
export function encodeLike(text: string, earlier: Uint8Array | null): Buffer {
  const encoding = earlier && getBOMEncoding(earlier);
  if (!encoding?.startsWith("utf-16")) return Buffer.from(text);
  const bytes = Buffer.from(text.startsWith("\uFEFF") ? text : `\uFEFF${text}`, "utf16le");
  return encoding === "utf-16be" ? bytes.swap16() : bytes;
}
