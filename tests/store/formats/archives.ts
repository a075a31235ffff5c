import { Readable } from "node:stream";
import { crc32, deflateRawSync, gzipSync } from "node:zlib";
import { pack } from "tar-stream";
import { bytes, type Content } from "./files.js";

export async function tarGzOf(files: Record<string, Content>): Promise<Buffer> {
  const tar = pack();
  for (const [name, content] of Object.entries(files)) tar.entry({ name }, bytes(content));
  tar.finalize();
  return gzipSync(Buffer.concat(await Readable.from(tar).toArray()));
}

function littleEndian(...fields: [size: number, value: number][]): Buffer {
  return Buffer.concat(
    fields.map(([size, value]) => {
      const field = Buffer.alloc(size);
      field.writeUIntLE(value, 0, size);
      return field;
    }),
  );
}

/** Two frames of one raw block each (RFC 8878): Node 20 has no zstd, and Inspect splits large members into frames. */
function zstdOf(data: Buffer): Buffer {
  const half = data.length >> 1;
  const frame = (part: Buffer): Buffer[] => [
    littleEndian([4, 0xfd2fb528], [1, 0xa0], [4, part.length], [3, (part.length << 3) | 1]),
    part,
  ];
  return Buffer.concat([data.subarray(0, half), data.subarray(half)].flatMap(frame));
}

export function zipOf(files: [string, Content][], method: "deflate" | "zstd" = "deflate"): Buffer {
  let body = Buffer.alloc(0);
  let index = Buffer.alloc(0);
  for (const [path, content] of files) {
    const [name, data] = [Buffer.from(path), bytes(content)];
    const packed = method === "zstd" ? zstdOf(data) : deflateRawSync(data);
    const kind = littleEndian([2, 20], [2, 0], [2, method === "zstd" ? 93 : 8], [4, 0], [4, crc32(data)]);
    const sizes = littleEndian([4, packed.length], [4, data.length], [2, name.length], [2, 0]);
    const place = littleEndian([6, 0], [4, 0], [4, body.length]);
    index = Buffer.concat([index, littleEndian([4, 0x02014b50], [2, 20]), kind, sizes, place, name]);
    body = Buffer.concat([body, littleEndian([4, 0x04034b50]), kind, sizes, name, packed]);
  }
  const counts = littleEndian([4, 0x06054b50], [4, 0], [2, files.length], [2, files.length]);
  return Buffer.concat([body, index, counts, littleEndian([4, index.length], [4, body.length], [2, 0])]);
}
