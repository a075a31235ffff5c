import { InputError } from "../../../lib/errors.js";
import { chunkDecoder, declaredEncoding, decode, type Encoding } from "../../../lib/input/decoding.js";
import { withBoundedLines } from "./bounds.js";
import { bytesOf, chunksOf, headOf, type SourceFile } from "./source-file.js";

/** By the byte order mark or, without one, by the zero bytes that ASCII letters have in UTF-16. */
function evidentEncoding(head: Buffer): Encoding | null {
  if (head[0] && head[1] === 0 && head[3] === 0) return declaredEncoding(head) ?? "UTF-16LE";
  if (head[0] === 0 && head[1] && head[2] === 0) return "UTF-16BE";
  return declaredEncoding(head);
}

/** A table's encoding. Only the whole file shows that it is not UTF-8, and checking is far faster than parsing. */
export async function encodingOf(file: SourceFile): Promise<Encoding> {
  const evident = evidentEncoding(await headOf(file));
  if (evident) return evident;
  const next = chunkDecoder("UTF-8", file.path);
  const isValid = (chunk?: Buffer): boolean => {
    try {
      next(chunk);
      return true;
    } catch (error) {
      if (error instanceof InputError) return false;
      throw error;
    }
  };
  for await (const chunk of withBoundedLines(file.path, chunksOf(file))) if (!isValid(chunk)) return "Windows-1252";
  return isValid() ? "UTF-8" : "Windows-1252";
}

/** Any bytes are valid Windows-1252, so a file in another code page would be garbled without an error. */
export function encodingWarnings(file: SourceFile, encoding: Encoding): string[] {
  if (encoding !== "Windows-1252") return [];
  return [`${file.path} is not UTF-8, so it was read as Windows-1252. If its labels look wrong, save it as UTF-8.`];
}

export async function* textChunks(file: SourceFile, encoding: Encoding): AsyncGenerator<string> {
  const next = chunkDecoder(encoding, file.path);
  for await (const chunk of withBoundedLines(file.path, chunksOf(file))) yield next(chunk);
  yield next();
}

/** Good only for telling the format: the head may end inside a character, and bad bytes are replaced. */
export function previewOf(head: Buffer): string {
  return new TextDecoder(evidentEncoding(head) ?? "UTF-8").decode(head);
}

export async function readText(file: SourceFile): Promise<string> {
  const bytes = await bytesOf(file, "documentBytes");
  return decode(bytes, file.path, evidentEncoding(bytes) ?? "UTF-8");
}
