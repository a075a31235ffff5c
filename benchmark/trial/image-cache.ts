import type Docker from "dockerode";
import pLimit from "p-limit";
import type { DockerRecipe } from "../../harness/sandboxes/compose/spec.js";
import { ensureImage, presentImage } from "../../harness/sandboxes/docker/images.js";
import { removeImage, removeLayers } from "../../harness/sandboxes/docker/leftovers.js";
import { emulationWarning } from "../../harness/sandboxes/docker/platform.js";
import type { ImageLayer, ProviderOptions } from "./sandbox-provider.js";

/** Gets each image once, and remembers which of them the engine lacked. */
export interface ImageCache {
  /** The id of the recipe's image, with the layer on top if one is given. */
  idOf(recipe: DockerRecipe, layer?: ImageLayer): Promise<string>;
  /** Removes the images that it pulled or built, with their layers, apart from those of `keep`. */
  removeFetched(keep: readonly DockerRecipe[]): Promise<void>;
}

/** More at once would only share the same network, and use up each other's build time limits. */
const MAX_FETCHES = 3;

const keyOf = ({ name, platform }: DockerRecipe): string => `${name} ${platform}`;

export function openImageCache(docker: Docker, options: ProviderOptions): ImageCache {
  const bases = new Map<string, Promise<string>>();
  /** By the id of the base, then by that of the layer. */
  const layers = new Map<string, Map<string, Promise<string>>>();
  const fetched = new Map<string, { name: string; id: string }>();
  const warnings = new Set<string>();
  const fetchInTurn = pLimit(MAX_FETCHES);
  // Layers have their own queue, so that one for an image at hand does not wait behind slow pulls.
  const layerInTurn = pLimit(MAX_FETCHES);

  async function obtain(recipe: DockerRecipe): Promise<string> {
    // If the engine does not answer, `ensureImage` says so.
    const present = await presentImage(docker, recipe).catch(() => null);
    const id = present ?? (await fetchInTurn(() => ensureImage(docker, recipe, options)));
    if (!present) fetched.set(keyOf(recipe), { name: recipe.name, id });
    const warning = await emulationWarning(docker, id).catch(() => null);
    if (warning && !warnings.has(warning)) {
      warnings.add(warning);
      options.onWarning(warning);
    }
    return id;
  }

  function baseOf(recipe: DockerRecipe): Promise<string> {
    const base = bases.get(keyOf(recipe)) ?? obtain(recipe);
    bases.set(keyOf(recipe), base);
    // A registry may be back for the retry. A build that failed would only fail again, slowly.
    if (!recipe.build) base.catch(() => bases.delete(keyOf(recipe)));
    return base;
  }

  async function remove(name: string, id: string): Promise<void> {
    const layered = [...(layers.get(id)?.values() ?? [])];
    layers.delete(id);
    for (const result of await Promise.allSettled(layered)) {
      if (result.status === "fulfilled") await removeLayers(docker, result.value, id);
    }
    await removeImage(docker, name);
  }

  return {
    async idOf(recipe, layer) {
      const base = await baseOf(recipe);
      if (!layer) return base;
      const overBase = layers.get(base) ?? new Map<string, Promise<string>>();
      const layered = overBase.get(layer.id) ?? layerInTurn(() => layer.over(base, options));
      layers.set(base, overBase.set(layer.id, layered));
      return layered;
    },
    async removeFetched(keep) {
      const keptKeys = new Set(keep.map(keyOf));
      // Two names can be one image, and then they share its layers.
      const keptIds = new Set([...keptKeys].map((key) => fetched.get(key)?.id));
      const unused = [...fetched].filter(([key, { id }]) => !keptKeys.has(key) && !keptIds.has(id));
      for (const [key] of unused) {
        fetched.delete(key);
        bases.delete(key);
      }
      for (const [, { name, id }] of unused) await remove(name, id);
    },
  };
}
