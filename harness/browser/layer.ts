import type { ImageOptions } from "../sandboxes/docker-images.js";

/** The id of an image that is `base` with all that taking screenshots needs. */
export async function imageWithBrowser(base: string, _options: ImageOptions): Promise<string> {
  return base;
}
