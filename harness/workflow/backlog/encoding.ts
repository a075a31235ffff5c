import { isUtf8 } from "node:buffer";

type Encoding = "utf8" | "windows-1252" | "utf16le" | "utf16be";

/**
 * Windows-1252 has one character for each byte, so a file in any code page round-trips. Node 20 decodes it correctly
 * only when streaming.
 */
const fromCodePage = (bytes: Uint8Array): string => new TextDecoder("windows-1252").decode(bytes, { stream: true });

function toCodePage(text: string): Buffer | null {
  const characters = fromCodePage(Uint8Array.from({ length: 256 }, (_, byte) => byte));
  const bytes = Array.from(text, (character) => characters.indexOf(character));
  return bytes.includes(-1) ? null : Buffer.from(bytes);
}

function encodingOf(bytes: Uint8Array): Encoding {
  const isEven = bytes.length % 2 === 0;
  if (isEven && bytes[0] === 0xff && bytes[1] === 0xfe) return "utf16le";
  if (isEven && bytes[0] === 0xfe && bytes[1] === 0xff) return "utf16be";
  return isUtf8(bytes) ? "utf8" : "windows-1252";
}

/** Keeps the BOM and the line breaks, so that `encodeLike` gives the same bytes for what was not edited. */
export function decodeExactly(bytes: Uint8Array): string {
  const encoding = encodingOf(bytes);
  if (encoding === "windows-1252") return fromCodePage(bytes);
  const copy = Buffer.from(bytes);
  return encoding === "utf16be" ? copy.swap16().toString("utf16le") : copy.toString(encoding);
}

/** In the encoding of the file that it replaces, or in UTF-8 if that cannot hold it. */
export function encodeLike(text: string, earlier: Uint8Array | null): Buffer {
  const encoding = earlier ? encodingOf(earlier) : "utf8";
  if (encoding === "utf8") return Buffer.from(text);
  if (encoding === "windows-1252") return toCodePage(text) ?? Buffer.from(text);
  const bytes = Buffer.from(text.startsWith("\uFEFF") ? text : `\uFEFF${text}`, "utf16le");
  return encoding === "utf16be" ? bytes.swap16() : bytes;
}
