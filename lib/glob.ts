import picomatch, { type PicomatchOptions } from "picomatch";

/** picomatch never returns from a glob that ends in four backslashes. Elsewhere in a glob it shortens such a run too. */
const finite = (glob: string): string => glob.replace(/(?<!\\)\\{4,}$/, "\\\\");

export function globMatcher(
  globs: string | string[],
  options: PicomatchOptions & { ignore?: string[] },
): (path: string) => boolean {
  const ignore = options.ignore?.map(finite);
  const matches = picomatch([globs].flat().map(finite), { ...options, ignore });
  return (path) => matches(path);
}
