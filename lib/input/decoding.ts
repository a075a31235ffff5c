// Node's own TextDecoder will not do: Node 20 reads Windows-1252 as Latin-1, which has no curly quotes or euro sign.
import { getBOMEncoding, labelToName, TextDecoder } from "@exodus/bytes/encoding.js";
import { InputError } from "../errors.js";

export interface Decoding {
  /** A WHATWG label, such as "windows-1252". The default is UTF-8, and a byte order mark overrides either. */
  encoding?: string;
  /** Keeps the byte order mark in the text, for a file that will be written back. */
  keepBom?: boolean;
  /** Ends the message about a file that cannot be decoded. */
  advice?: string;
}

const DEFAULT_ADVICE = "Save it as UTF-8 or, if it was cut short, copy it again.";

export class DecodingError extends InputError {}

/** Refuses a label that a user gave, if no decoder has it. */
export function checkEncoding(label: string): void {
  try {
    new TextDecoder(label);
  } catch {
    throw new InputError(`There is no encoding "${label}". Use a name such as windows-1252, shift_jis or utf-16le.`);
  }
}

/**
 * Decodes a file chunk by chunk. Every call but the last passes `stream`, so that a character may span two chunks.
 * `path` names the file in an error.
 */
export function textDecoder(
  path: string,
  { encoding = "utf-8", keepBom = false, advice = DEFAULT_ADVICE }: Decoding = {},
): (chunk: Uint8Array, options?: { stream: boolean }) => string {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  return (chunk, options) => {
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? encoding, { fatal: true, ignoreBOM: keepBom });
    try {
      return decoder.decode(chunk, options);
    } catch (cause) {
      // A text that is too long for a string fails too, with another kind of error.
      if (!(cause instanceof TypeError)) throw cause;
      throw new DecodingError(`${path} is not valid ${labelToName(decoder.encoding)} text. ${advice}`, { cause });
    }
  };
}

/** A whole file's text, with its line breaks as they are. `path` names the file in an error. */
export function decode(bytes: Uint8Array, path: string, decoding?: Decoding): string {
  return textDecoder(path, decoding)(bytes);
}
