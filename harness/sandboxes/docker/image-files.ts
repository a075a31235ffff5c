import { createHash } from "node:crypto";
import { posix } from "node:path";
import { pipeline } from "node:stream/promises";
import type Docker from "dockerode";
import { InfrastructureError, messageOf } from "../../../lib/errors.js";
import { ownLabels } from "../compose/resources.js";
import { forceRemove } from "./container.js";
import { statusOf } from "./engine.js";

/** Pairs of an image's id and a folder that it lacks. Most images lack it, and asking takes a container. */
const absent = new Set<string>();

/** The SHA-256 of each file in a tar stream, by its path under `parent`. */
async function digestsIn(archive: NodeJS.ReadableStream, parent: string): Promise<Map<string, string>> {
  const entries = (await import("tar-stream")).extract();
  const digests = new Map<string, string>();
  async function hashEntries(): Promise<void> {
    for await (const entry of entries) {
      const hash = createHash("sha256");
      for await (const chunk of entry) hash.update(chunk as Buffer);
      if (entry.header.type === "file") digests.set(posix.join(parent, entry.header.name), hash.digest("hex"));
    }
  }
  await Promise.all([pipeline(archive, entries), hashEntries()]);
  return digests;
}

async function copy(docker: Docker, image: string, path: string, target: Docker.Container) {
  // It is never started, so nothing can have changed its files.
  const source = await docker.createContainer({ Image: image, Entrypoint: ["true"], Labels: ownLabels() });
  try {
    const archive = await source.getArchive({ path }).catch((error: unknown) => {
      if (statusOf(error) === 404) return null;
      throw error;
    });
    if (!archive) return null;
    const parent = posix.dirname(path);
    await target.putArchive(archive, { path: parent });
    return await digestsIn(await source.getArchive({ path }), parent);
  } finally {
    await forceRemove(source);
  }
}

/** Streams a folder of an image into a container, with its owners and modes. Returns each file's SHA-256 by its path. */
export async function copyFromImage(
  docker: Docker,
  imageId: string,
  folder: string,
  target: Docker.Container,
): Promise<Map<string, string>> {
  const key = `${imageId} ${folder}`;
  if (absent.has(key)) return new Map();
  const digests = await copy(docker, imageId, folder, target).catch((error: unknown) => {
    throw new InfrastructureError("sandbox", `The image's ${folder} could not be put back: ${messageOf(error)}`);
  });
  if (!digests) absent.add(key);
  return digests ?? new Map();
}
