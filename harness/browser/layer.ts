import { InfrastructureError, messageOf } from "../../lib/errors.js";
import { imageWithNode } from "../cli-agents/layer.js";
import { openDocker } from "../sandboxes/docker/docker.js";
import { connectDocker } from "../sandboxes/docker/engine.js";
import { ensureImage, type ImageOptions, withChromium } from "../sandboxes/docker/images.js";

/** Prints Chromium's path, or fails. */
export const FIND_CHROMIUM = "command -v chromium || command -v chromium-browser || command -v google-chrome";

/** The oldest Node version that Playwright supports. */
const OLDEST_NODE = 20;
const HAS_CHROMIUM_AND_FONT = `{ ${FIND_CHROMIUM}; } && find /usr/share/fonts -name '*.[ot]t[fc]' | grep -q .`;

async function imageWithChromium(base: string, options: ImageOptions): Promise<string> {
  const docker = await connectDocker();
  const sandbox = await openDocker(docker, { image: base, network: false });
  const { exitCode } = await sandbox
    .exec(HAS_CHROMIUM_AND_FONT, { signal: options.signal })
    .finally(() => sandbox.close());
  if (exitCode === 0) return base;
  const { Id, Config } = await docker.getImage(base).inspect();
  return ensureImage(docker, withChromium(Id, Config.User), options).catch((error: unknown) => {
    options.signal.throwIfAborted();
    const fix = "That takes Debian and a network for the build (--network). Or use an image with `chromium` on PATH.";
    throw new InfrastructureError(
      "sandbox",
      `Screenshots need Chromium and a font, which could not be added to the image. ${fix}\n${messageOf(error)}`,
    );
  });
}

/** The id of an image that is `base` with all that taking screenshots needs. */
export async function imageWithBrowser(base: string, options: ImageOptions): Promise<string> {
  return imageWithNode(await imageWithChromium(base, options), OLDEST_NODE, "Playwright", options);
}
