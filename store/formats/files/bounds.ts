import { InputError } from "../../../lib/errors.js";
import { LIMITS, type Limit, shownLimit } from "../../../lib/input/limits.js";

export function checkSize(path: string, bytes: number, limit: Limit): void {
  if (bytes <= LIMITS[limit]) return;
  throw new InputError(
    `${path} is over the limit of ${shownLimit(limit)} for a file that is read whole. ` +
      "Split it, or save its rows as a CSV, JSON Lines or Parquet file, outside any archive.",
  );
}

export function checkExpansion(path: string, unpacked: number, packed: number): void {
  if (unpacked <= LIMITS.freelyUnpackedBytes || unpacked <= packed * LIMITS.packingRatio) return;
  throw new InputError(
    `${path} unpacks to more than ${shownLimit("freelyUnpackedBytes")}, and to over the limit of ` +
      `${shownLimit("packingRatio")} times its size. If you trust it, unpack it yourself and name what it held.`,
  );
}

export function checkRows(path: string, rows: number): void {
  if (rows <= LIMITS.rows) return;
  throw new InputError(`${path} has more than the limit of ${shownLimit("rows")} rows. Split it.`);
}

/** Passes a text file's chunks on, until a line has grown too long. */
export async function* withBoundedLines(path: string, chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let open = 0;
  for await (const chunk of chunks) {
    const feed = chunk.lastIndexOf("\n");
    const end = feed >= 0 ? feed : chunk.lastIndexOf("\r");
    open = end >= 0 ? chunk.length - end - 1 : open + chunk.length;
    if (open > LIMITS.lineBytes) {
      throw new InputError(
        `${path} has a line over the limit of ${shownLimit("lineBytes")}. Put each row on a line of its own.`,
      );
    }
    yield chunk;
  }
}
