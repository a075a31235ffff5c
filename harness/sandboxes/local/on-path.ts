import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";

export function isOnPath(program: string, folders = /^/): boolean {
  return (process.env.PATH ?? "").split(delimiter).some((folder) => {
    if (!folders.test(folder)) return false;
    try {
      accessSync(resolve(folder, program), constants.X_OK);
      return statSync(resolve(folder, program)).isFile();
    } catch {
      return false;
    }
  });
}
