import picomatch, { type PicomatchOptions } from "picomatch";

/** picomatch never returns from a glob that ends in four backslashes. Elsewhere in a glob it shortens such a run too. */
const trimBackslashes = (glob: string): string => glob.replace(/(?<!\\)\\{4,}$/, "\\\\");

export function globMatcher(
  globs: string | string[],
  options: PicomatchOptions & { ignore?: string[] },
): (path: string) => boolean {
  const ignore = options.ignore?.map(trimBackslashes);
  const matches = picomatch([globs].flat().map(trimBackslashes), { ...options, ignore });
  return (path) => matches(path);
}
