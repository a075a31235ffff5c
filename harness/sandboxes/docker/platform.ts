import type Docker from "dockerode";

const ALIASES: Record<string, string> = { x86_64: "amd64", "x86-64": "amd64", aarch64: "arm64", i386: "386" };

/** The architecture in a platform such as `linux/arm64/v8` or `amd64`, by the name that images use. */
export function architectureOf(platform: string): string | undefined {
  const [architecture] = platform
    .toLowerCase()
    .replace(/^linux(\/|$)/, "")
    .split("/");
  return architecture ? (ALIASES[architecture] ?? architecture) : undefined;
}

/** A warning if the engine must emulate the image's architecture, and otherwise null. */
export async function emulationWarning(docker: Docker, image: string): Promise<string | null> {
  const [{ Architecture: needed }, { Arch: native }] = await Promise.all([
    docker.getImage(image).inspect(),
    docker.version(),
  ]);
  if (!needed || needed === native || (needed === "386" && native === "amd64")) return null;
  return (
    `Some images are for ${needed}, and the Docker engine is ${native}. They run under emulation, which is slower and ` +
    "can miss a task's time limits. If the engine has no emulator, their trials are ungraded."
  );
}
