import { codeOf } from "../../harness/errors.js";
import { withBoundedLines } from "./bounds.js";
import { bytesOf, chunksOf, headOf, type SourceFile } from "./source-file.js";

export type Encoding = "utf-8" | "utf-16le" | "utf-16be" | "windows-1252";

/** By the byte order mark or, without one, by the zero bytes that ASCII letters have in UTF-16. */
function unicodeEncoding(head: Buffer): Encoding {
  if ((head[0] === 0xff && head[1] === 0xfe) || (head[0] && head[1] === 0 && head[3] === 0)) return "utf-16le";
  if ((head[0] === 0xfe && head[1] === 0xff) || (head[0] === 0 && head[1] && head[2] === 0)) return "utf-16be";
  return "utf-8";
}

/** Only the whole file shows that it is not UTF-8. Checking takes a small fraction of the time that parsing does. */
export async function encodingOf(file: SourceFile): Promise<Encoding> {
  const encoding = unicodeEncoding(await headOf(file));
  if (encoding !== "utf-8") return encoding;
  const decoder = new TextDecoder(encoding, { fatal: true });
  try {
    for await (const chunk of withBoundedLines(file.path, chunksOf(file))) decoder.decode(chunk, { stream: true });
    return encoding;
  } catch (error) {
    if (codeOf(error) === "ERR_ENCODING_INVALID_ENCODED_DATA") return "windows-1252";
    throw error;
  }
}

export async function* textChunks(file: SourceFile, encoding: Encoding): AsyncGenerator<string> {
  const decoder = new TextDecoder(encoding);
  for await (const chunk of withBoundedLines(file.path, chunksOf(file))) yield decoder.decode(chunk, { stream: true });
  yield decoder.decode();
}

export function unicodeText(bytes: Buffer): string {
  return new TextDecoder(unicodeEncoding(bytes)).decode(bytes);
}

export async function readText(file: SourceFile): Promise<string> {
  return unicodeText(await bytesOf(file, "documentBytes"));
}
