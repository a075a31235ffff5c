import { isUtf8 } from "node:buffer";
import { declaredEncoding, decode, type Encoding } from "../../../lib/input/decoding.js";

/** Windows-1252 has one character for each byte, so this never fails, and a file in any code page round-trips. */
const fromCodePage = (bytes: Uint8Array): string => decode(Buffer.from(bytes), "The backlog", "Windows-1252");

function toCodePage(text: string): Buffer | null {
  const characters = fromCodePage(Uint8Array.from({ length: 256 }, (_, byte) => byte));
  const bytes = Array.from(text, (character) => characters.indexOf(character));
  return bytes.includes(-1) ? null : Buffer.from(bytes);
}

/** No bytes are refused: the agent writes these files too, and a stray byte of its own must not end the run. */
function encodingOf(bytes: Uint8Array): Encoding {
  const declared = declaredEncoding(Buffer.from(bytes.subarray(0, 3)));
  if (declared?.startsWith("UTF-16") && bytes.length % 2 === 0) return declared;
  return isUtf8(bytes) ? "UTF-8" : "Windows-1252";
}

/** Keeps the BOM and the line breaks, so that `encodeLike` gives the same bytes for what was not edited. */
export function decodeExactly(bytes: Uint8Array): string {
  const encoding = encodingOf(bytes);
  if (encoding === "Windows-1252") return fromCodePage(bytes);
  const copy = Buffer.from(bytes);
  if (encoding === "UTF-8") return copy.toString();
  return (encoding === "UTF-16BE" ? copy.swap16() : copy).toString("utf16le");
}

/** In the encoding of the file that it replaces, or in UTF-8 if that cannot hold it. */
export function encodeLike(text: string, earlier: Uint8Array | null): Buffer {
  const encoding = earlier ? encodingOf(earlier) : "UTF-8";
  if (encoding === "UTF-8") return Buffer.from(text);
  if (encoding === "Windows-1252") return toCodePage(text) ?? Buffer.from(text);
  const bytes = Buffer.from(text.startsWith("\uFEFF") ? text : `\uFEFF${text}`, "utf16le");
  return encoding === "UTF-16BE" ? bytes.swap16() : bytes;
}
