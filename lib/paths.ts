import { isAbsolute, relative, sep } from "node:path";

/** Whether `path` is `folder` or inside it. Only the names are compared, so links are not followed. */
export function isWithin(path: string, folder: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** A path for display: relative to the working directory if it is inside it. */
export function nearPath(path: string): string {
  return isWithin(path, ".") ? relative(".", path) : path;
}
