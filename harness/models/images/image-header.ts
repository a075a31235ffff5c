export interface ImageHeader {
  format: "png" | "jpeg" | "webp";
  width: number;
  height: number;
}

type Pixels = [width: number, height: number] | null;

const holds = (bytes: Buffer, at: number, text: string): boolean =>
  bytes.toString("latin1", at, at + text.length) === text;

function pngPixels(bytes: Buffer): Pixels {
  if (!holds(bytes, 0, "\x89PNG\r\n\x1a\n") || !holds(bytes, 12, "IHDR") || !bytes.includes("IEND")) return null;
  return [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
}

function jpegPixels(bytes: Buffer): Pixels {
  if (!holds(bytes, 0, "\xff\xd8")) return null;
  for (let at = 2; bytes[at] === 0xff; ) {
    const marker = bytes.readUInt8(at + 1);
    // The frame headers are C0 to CF, but for three tables among them.
    if (marker >> 4 === 0xc && ![0xc4, 0xc8, 0xcc].includes(marker)) {
      return bytes.includes("\xff\xd9", at, "latin1") ? [bytes.readUInt16BE(at + 7), bytes.readUInt16BE(at + 5)] : null;
    }
    at += marker === 0xff ? 1 : 2 + bytes.readUInt16BE(at + 2);
  }
  return null;
}

function webpPixels(bytes: Buffer): Pixels {
  if (!holds(bytes, 0, "RIFF") || !holds(bytes, 8, "WEBP") || bytes.readUInt32LE(4) + 8 > bytes.length) return null;
  if (holds(bytes, 12, "VP8X")) return [bytes.readUIntLE(24, 3) + 1, bytes.readUIntLE(27, 3) + 1];
  if (holds(bytes, 12, "VP8 ")) return [bytes.readUInt16LE(26) & 0x3fff, bytes.readUInt16LE(28) & 0x3fff];
  if (!holds(bytes, 12, "VP8L")) return null;
  const bits = bytes.readUInt32LE(21);
  return [(bits & 0x3fff) + 1, ((bits >>> 14) & 0x3fff) + 1];
}

const READERS = [
  ["png", pngPixels],
  ["jpeg", jpegPixels],
  ["webp", webpPixels],
] as const;

/** Null for any other kind of file, and for one that is cut short. The pixels are not decoded. */
export function imageHeader(data: Uint8Array): ImageHeader | null {
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
  try {
    for (const [format, read] of READERS) {
      const [width, height] = read(bytes) ?? [0, 0];
      if (width > 0 && height > 0) return { format, width, height };
    }
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return null;
}
