// The package's main entry would also run its parsers of other formats on bytes that we do not trust.
import { JPG } from "image-size/types/jpg";
import { PNG } from "image-size/types/png";
import { WEBP } from "image-size/types/webp";

export interface ImageHeader {
  format: "png" | "jpeg" | "webp";
  width: number;
  height: number;
}

/** Each format's reader, and the offset at which its image ends: -1 if the file is cut short. */
const READERS = [
  ["png", PNG, (bytes: Buffer) => (bytes[0] === 0x89 ? bytes.lastIndexOf("IEND") : -1)],
  ["jpeg", JPG, (bytes: Buffer) => bytes.lastIndexOf("\xff\xd9", undefined, "latin1")],
  ["webp", WEBP, (bytes: Buffer) => (bytes.readUInt32LE(4) + 8 <= bytes.length ? bytes.length : -1)],
] as const;

/** Null for any other kind of file, and for one that is cut short. The pixels are not decoded. */
export function imageHeader(data: Uint8Array): ImageHeader | null {
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
  try {
    for (const [format, reader, endOf] of READERS) {
      if (!reader.validate(bytes) || endOf(bytes) < 0) continue;
      // A copy, because the readers look past the end of a view into its buffer.
      const { width, height } = reader.calculate(Buffer.from(new Uint8Array(bytes.subarray(0, endOf(bytes))).buffer));
      if (width > 0 && height > 0) return { format, width, height };
    }
  } catch (error) {
    if (!(error instanceof RangeError || error instanceof TypeError)) throw error;
  }
  return null;
}
