/** Arguments as they would be typed, without a URL's password or query. */
export function typedWords(args: readonly string[]): string[] {
  return args
    .map((word) => word.replace(/(?<=:\/\/)[^/@]*@/, "").replace(/(?<=:\/\/.*)\?.*/, ""))
    .map((word) => (/^[\p{L}\p{N}_./:=,@+-]+$/u.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`));
}
