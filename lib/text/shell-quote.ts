/** One word for a POSIX shell, whatever the text holds. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** For commands that a person reads: a plain word stays bare. */
export function quoteIfNeeded(word: string): string {
  return /^[\p{L}\p{N}_./:=,@+-]+$/u.test(word) ? word : quote(word);
}
