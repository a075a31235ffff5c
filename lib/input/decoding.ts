import { codeOf, InputError } from "../errors.js";

export type Encoding = "UTF-8" | "UTF-16LE" | "UTF-16BE" | "Windows-1252";

/** The encoding that a file's byte order mark declares, if it has one. */
export function declaredEncoding(head: Buffer): Encoding | null {
  if (head[0] === 0xff && head[1] === 0xfe) return "UTF-16LE";
  if (head[0] === 0xfe && head[1] === 0xff) return "UTF-16BE";
  return head.toString("hex", 0, 3) === "efbbbf" ? "UTF-8" : null;
}

/** Decodes a file chunk by chunk. A call with no chunk ends the file, and fails if its last character is cut off. */
export function chunkDecoder(encoding: Encoding, path: string): (chunk?: Buffer) => string {
  const decoder = new TextDecoder(encoding, { fatal: true });
  return (chunk) => {
    try {
      // Unless it streams, Node 20 decodes Windows-1252 as Latin-1, which has no curly quotes, dashes or euro sign.
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch (error) {
      if (codeOf(error) !== "ERR_ENCODING_INVALID_ENCODED_DATA") throw error;
      throw new InputError(
        `${path} is not valid ${encoding} text. Save it as UTF-8 or, if it was cut short, copy it again.`,
      );
    }
  };
}

/** Reads UTF-8, unless a byte order mark or the caller names another encoding. `path` names the file in an error. */
export function decode(bytes: Buffer, path: string, encoding = declaredEncoding(bytes) ?? "UTF-8"): string {
  const next = chunkDecoder(encoding, path);
  return next(bytes) + next();
}
