import type Docker from "dockerode";
import { ownerState } from "../owner.js";
import { OWNER_LABEL } from "./container.js";
import { statusOf } from "./engine.js";
import { defaultImage } from "./images.js";

/** Every image that we build is named for the hash of what it is built from. */
const BUILT_BY_US = /^harness-lab\/[a-z-]+:[0-9a-f]{16}$/;

/** Our containers: those whose process has died, and those that may be in use. */
export async function countContainers(docker: Docker): Promise<{ orphaned: number; inUse: number }> {
  const containers = await docker.listContainers({ all: true, filters: { label: [OWNER_LABEL] } });
  const orphaned = containers.filter(({ Labels }) => ownerState(Labels[OWNER_LABEL] ?? "") === "dead").length;
  return { orphaned, inUse: containers.length - orphaned };
}

/** The names of the images that we built, newest first, apart from today's default image and those with an id in `keep`. */
export async function builtImages(docker: Docker, keep: ReadonlySet<string>): Promise<string[]> {
  return (await docker.listImages())
    .filter(({ Id }) => !keep.has(Id))
    .sort((a, b) => b.Created - a.Created)
    .flatMap(({ RepoTags }) => RepoTags ?? [])
    .filter((name) => BUILT_BY_US.test(name) && name !== defaultImage().name);
}

/** Removes our name for an image, and with it the image unless it has another. False if a container needs it. */
export async function removeImage(docker: Docker, name: string): Promise<boolean> {
  try {
    await docker.getImage(name).remove();
    return true;
  } catch (error) {
    if (statusOf(error) === 404 || statusOf(error) === 409) return false;
    throw error;
  }
}

/** Removes the images that we built on `base` on the way to `layered`, that one first. */
export async function removeLayers(docker: Docker, layered: string, base: string): Promise<void> {
  const history: { Id: string; Tags: string[] | null }[] = await docker.getImage(layered).history();
  for (const { Id, Tags } of history) {
    if (Id === base) return;
    for (const name of (Tags ?? []).filter((tag) => BUILT_BY_US.test(tag))) await removeImage(docker, name);
  }
}
