import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding.js";
import { textDecoder } from "../../../lib/input/decoding.js";
import { withBoundedLines } from "./bounds.js";
import { chunksOf, type SourceFile } from "./source-file.js";

const ENCODING_ADVICE =
  'Name its encoding, as in --encoding windows-1252, or save it as UTF-8 (in Excel, "CSV UTF-8").';

/** A table's text. `encoding` is what the user named, if anything. */
export async function* textChunks(file: SourceFile, encoding: string | undefined): AsyncGenerator<string> {
  let decode: ReturnType<typeof textDecoder> | undefined;
  for await (const chunk of withBoundedLines(file.path, chunksOf(file))) {
    // A byte order mark overrides --encoding, so the flag would not help a file that has one.
    decode ??= textDecoder(file.path, { encoding, advice: getBOMEncoding(chunk) ? undefined : ENCODING_ADVICE });
    yield decode(chunk, { stream: true });
  }
  if (decode) yield decode(new Uint8Array());
}

/** Good only for telling the format: the head may end inside a character, and bad bytes are replaced. */
export function previewOf(head: Buffer, encoding: string | undefined): string {
  return legacyHookDecode(head, encoding);
}
