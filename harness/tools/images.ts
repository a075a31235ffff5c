import { z } from "zod";
import { InfrastructureError, InputError, messageOf } from "../../lib/errors.js";
import { LIMITS } from "../../lib/input/limits.js";
import type { HarnessContent } from "../config/harness.js";
import { hasImagePrice } from "../models/images/generate.js";
import { imageHeader } from "../models/images/image-header.js";
import type { ModelSource, Picture } from "../models/model.js";
import { MODEL_NAMES } from "../models/model-names.js";
import { defineTool, type Tool, type ToolContext, type ToolResult, toolError } from "./tool.js";
import { workspacePath } from "./workspace-path.js";

export const imageSettings = z.strictObject({
  model: z
    .string()
    .min(1)
    .default(MODEL_NAMES.image)
    .describe("Read like --model, so --base-url applies. Its profile gives the address, key, time-out and lease"),
  size: z
    .string()
    .regex(/^(auto|[1-9]\d*x[1-9]\d*)$/, 'must be WIDTHxHEIGHT, such as "1024x1024", or "auto"')
    .optional()
    .describe("WIDTHxHEIGHT or auto; without it, the endpoint chooses"),
  extraBody: z
    .record(z.string(), z.unknown())
    .optional()
    .describe("More fields for each request, such as quality. The profile's extraBody is for chat, and is not sent"),
});
type Settings = z.output<typeof imageSettings>;

const FORMATS: Readonly<Record<string, Picture["format"]>> = { png: "png", jpg: "jpeg", jpeg: "jpeg", webp: "webp" };

const path = z.string().min(1).describe("The file to write, relative to the work directory, such as images/hero.png");
const prompt = z.string().trim().min(1).max(32_000);

/** A wrong setting is not the agent's mistake, so it must not come back as a tool error. */
function generatorOf(name: string, { sourceOf }: ToolContext): NonNullable<ModelSource["generateImage"]> {
  try {
    const generate = sourceOf?.(name).generateImage;
    if (generate) return generate;
    throw new Error(`${name} has no images endpoint.`);
  } catch (error) {
    throw new InfrastructureError("harness", `The "model" of an image tool cannot be used. ${messageOf(error)}`);
  }
}

async function writeImage(
  { model, size, extraBody }: Settings,
  { path, prompt, source }: { path: string; prompt: string; source?: Picture },
  context: ToolContext,
): Promise<ToolResult | string> {
  // Checked first, so that no image is paid for and then has nowhere to go.
  await workspacePath(path, context, "write");
  const named = FORMATS[/\.(png|jpe?g|webp)$/i.exec(path)?.[1]?.toLowerCase() ?? ""];
  if (!named) return toolError(`${path} must end in .png, .jpg or .webp.`);
  const fields = { ...extraBody, ...(size && { size }) };
  const picture = await generatorOf(model, context)(
    { prompt, fields, source, onCharge: context.onCharge },
    context.signal,
  );
  if ("refused" in picture) return toolError(`the image model refused, and nothing was written: ${picture.refused}`);
  const { format, width, height, bytes } = picture;
  // The call was long, and a link on the path may have changed since.
  await context.sandbox.writeFile(await workspacePath(path, context, "write"), bytes);
  const mismatch = format === named ? "" : " Its format is not the one that its name suggests.";
  return `Wrote ${path}: ${format}, ${width}x${height} pixels, ${bytes.length} bytes.${mismatch}`;
}

export function generateImage(settings: Settings): Tool {
  return defineTool({
    description: "Make an image from a description and save it as a file. You are told its size, and are not shown it.",
    parameters: z.object({ prompt: prompt.describe("What the image shows"), path }),
    run: (input, context) => writeImage(settings, input, context),
  });
}

export function editImage(settings: Settings): Tool {
  return defineTool({
    description: "Change an image as described and save the result as a file. You are not shown it.",
    parameters: z.object({
      source: z.string().min(1).describe("The PNG, JPEG or WebP file to start from"),
      prompt: prompt.describe("What to change"),
      path,
    }),
    async run({ source, ...input }, context) {
      const bytes = await context.sandbox.readFile(await workspacePath(source, context, "read"), LIMITS.imageBytes);
      const header = imageHeader(bytes);
      if (!header) return toolError(`${source} is not a whole PNG, JPEG or WebP image.`);
      return writeImage(settings, { ...input, source: { ...header, bytes } }, context);
    },
  });
}

/** A cap on cost can hold only if the images have a price too. */
export function requireImagePrices({ tools }: HarnessContent, sourceOf: (name: string) => ModelSource): void {
  for (const config of [tools.generate_image, tools.edit_image]) {
    if (!config || !("settings" in config)) continue;
    const { model } = imageSettings.parse(config.settings);
    const target = sourceOf(model).transport?.().target;
    if (target && !hasImagePrice(target)) {
      throw new InputError(
        `A cap in dollars cannot be kept: the cost of an image from ${model} is unknown. Set "prices" in its profile, ` +
          'such as { "input": 0, "output": 0, "image": 0.04 }.',
      );
    }
  }
}
