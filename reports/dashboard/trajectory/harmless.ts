import { stripVTControlCharacters } from "node:util";
import type { Part } from "../../../harness/loop/messages.js";
import { imageHeader } from "../../../harness/models/images/image-header.js";
import { clip } from "../../../lib/text/clip.js";

/** How much of each text a page keeps, and whether it keeps images. */
export interface Trimming {
  characters: number;
  images: boolean;
  /** Sees each text whole and without escapes: a secret that a cut or a colour has split would not be recognised. */
  redact?(text: string): string;
}

const MAX_LINE_LENGTH = 200;
const MAX_IMAGE_LENGTH = 4_000_000;
const CONTROL_PICTURES = 0x2400;
/** Joiners stay, since emoji and several scripts need them. */
const UNSEEN = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Noncharacter_Code_Point}]/gu;

function pictured(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  if (code < 0x20) return String.fromCodePoint(CONTROL_PICTURES + code);
  return `⟨U+${code.toString(16).toUpperCase().padStart(4, "0")}⟩`;
}

/** Terminal escapes go, and whatever else could hide or reorder text becomes visible. */
export function harmless(text: string, { characters, redact }: Trimming): string {
  const plain = stripVTControlCharacters(text.toWellFormed()).replace(/\r\n?/g, "\n");
  return clip((redact?.(plain) ?? plain).trimEnd(), characters).replace(UNSEEN, pictured);
}

/** Escapes and carriage returns are part of a file's change, so they are pictured. Only the end is cut, to keep hunks whole. */
export function harmlessDiff(diff: string, { characters, redact }: Trimming): string {
  return (redact?.(diff) ?? diff).slice(0, characters).toWellFormed().replace(UNSEEN, pictured);
}

export function harmlessLine(text: string, trimming: Trimming): string {
  return harmless(text, { ...trimming, characters: MAX_LINE_LENGTH })
    .replace(/\s+/g, " ")
    .trim();
}

/** The bytes decide the type, not the label, so nothing but a PNG, JPEG or WebP reaches the browser. */
export function imageAddress({ base64 }: Extract<Part, { type: "image" }>, { images }: Trimming): string | null {
  if (!images || base64.length > MAX_IMAGE_LENGTH) return null;
  const bytes = Buffer.from(base64, "base64");
  const header = imageHeader(bytes);
  return header && `data:image/${header.format};base64,${bytes.toString("base64")}`;
}
