import { isAbsolute, relative, sep } from "node:path";

/** By their names alone: links are not followed. A folder is within itself. */
export function isWithin(path: string, folder: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** As it is shown: from the working directory, if it lies within that. */
export function nearPath(path: string): string {
  return isWithin(path, ".") ? relative(".", path) : path;
}
