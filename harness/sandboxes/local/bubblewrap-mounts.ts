import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import type { Mount } from "../sandbox.js";
import { hostToolchains } from "./toolchains.js";

const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
/** What toolchains read in /etc. The rest of it can hold secrets. */
const ETC_ALLOWLIST =
  /^(alternatives|ld\.so\..*|passwd|group|hosts|resolv\.conf|nsswitch\.conf|os-release|fonts|chromium\.d|python.*|java.*)$/;
const CERTIFICATES = ["/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/ca-trust"];

/** Compares the paths as text, without resolving them, so that a relative entry of PATH is inside no folder. */
function inside(path: string, folder: string): boolean {
  return `${path}/`.startsWith(folder === "/" ? "/" : `${folder}/`);
}

/** The bwrap options that mount the host's toolchains read-only and put them on PATH. */
export async function hostView(hidden: readonly string[], hasOwnResolver: boolean): Promise<string[]> {
  const { binaries, prefixes, links, packageSettings } = await hostToolchains();
  const system = SYSTEM_FOLDERS.filter((folder) => existsSync(folder));
  // A toolchain installed straight into the home folder, or ~/.local, must not bring the rest of it along.
  const own = [...prefixes, ...binaries].filter(
    (folder) => !inside(join(homedir(), ".local"), folder) && !system.some((shown) => inside(folder, shown)),
  );
  const shown = [...system, ...own];
  const isShown = (path: string): boolean => shown.some((folder) => inside(path, folder));
  const settings = readdirSync("/etc")
    .filter((name) => ETC_ALLOWLIST.test(name) && !(hasOwnResolver && name === "resolv.conf"))
    .map((name) => `/etc/${name}`);
  const masked = hidden
    .filter((path) => existsSync(path))
    .map((path) => realpathSync(path))
    .filter(isShown);
  const path = [...binaries, ...(process.env.PATH ?? "").split(delimiter), "/usr/bin", "/bin"].filter(isShown);
  return [
    ...system.flatMap((folder) =>
      lstatSync(folder).isSymbolicLink() ? ["--symlink", readlinkSync(folder), folder] : ["--ro-bind", folder, folder],
    ),
    ...[...own, ...settings, ...CERTIFICATES].flatMap((place) => ["--ro-bind-try", place, place]),
    ...links.filter((link) => !isShown(link)).flatMap((link) => ["--symlink", realpathSync(link), link]),
    ...packageSettings.filter(isShown).flatMap((file) => ["--dev-bind", "/dev/null", file]),
    ...masked.flatMap((folder) => ["--tmpfs", folder]),
    ...["--setenv", "PATH", [...new Set(path)].join(delimiter)],
  ];
}

export function mountOptions({ source, target, writable }: Mount): string[] {
  if (source !== null) return [writable ? "--bind" : "--ro-bind", source, target];
  return ["--tmpfs", target, ...(writable ? [] : ["--remount-ro", target])];
}
