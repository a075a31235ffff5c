import { isUtf8 } from "node:buffer";

type Encoding = "utf8" | "latin1" | "utf16le" | "utf16be";

/** Latin-1 stands for any code page, since it gives every byte back. */
function encodingOf(bytes: Uint8Array): Encoding {
  const isEven = bytes.length % 2 === 0;
  if (isEven && bytes[0] === 0xff && bytes[1] === 0xfe) return "utf16le";
  if (isEven && bytes[0] === 0xfe && bytes[1] === 0xff) return "utf16be";
  return isUtf8(bytes) ? "utf8" : "latin1";
}

/** Keeps the BOM and the line breaks, so that `encodeLike` gives the same bytes for what was not edited. */
export function decodeExactly(bytes: Uint8Array): string {
  const encoding = encodingOf(bytes);
  const copy = Buffer.from(bytes);
  return encoding === "utf16be" ? copy.swap16().toString("utf16le") : copy.toString(encoding);
}

/** In the encoding of the file that it replaces, or in UTF-8 if that cannot hold it. */
export function encodeLike(text: string, earlier: Uint8Array | null): Buffer {
  const encoding = earlier ? encodingOf(earlier) : "utf8";
  if (encoding === "utf8" || encoding === "latin1")
    return Buffer.from(text, /[\u0100-\uffff]/.test(text) ? "utf8" : encoding);
  const bytes = Buffer.from(text.startsWith("\uFEFF") ? text : `\uFEFF${text}`, "utf16le");
  return encoding === "utf16be" ? bytes.swap16() : bytes;
}
