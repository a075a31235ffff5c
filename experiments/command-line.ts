import { quoteIfNeeded } from "../lib/text/shell-quote.js";

/** Arguments as they would be typed, without a URL's password or query. */
export function typedWords(args: readonly string[]): string[] {
  return (
    args
      // A password can hold an @ of its own.
      .map((word) => word.replace(/^((?:--queue=)?rediss?:\/\/).*@/is, "$1"))
      .map((word) => word.replace(/(?<=:\/\/)[^/@]*@/, "").replace(/(:\/\/[^?]*).*/s, "$1"))
      .map(quoteIfNeeded)
  );
}
