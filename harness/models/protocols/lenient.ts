import { z } from "zod";
import { parseBoundedJson } from "../../../lib/input/nesting.js";
import { type Part, textParts } from "../../loop/messages.js";

// Providers add kinds of content all the time. One that is unknown must not hide the rest, least of all the usage.
export const text = z.string().catch("");
export const count = z.number().nonnegative().nullish().catch(null);

export function maybe<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema> | undefined> {
  return schema.optional().catch(undefined);
}

export function listOf<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema>[]> {
  return z
    .array(maybe(schema))
    .catch([])
    .transform((list) => list.filter((entry) => entry !== undefined));
}

const blockSchema = z.object({
  text,
  image_url: maybe(z.union([z.string(), z.object({ url: z.string() }).transform(({ url }) => url)])),
  source: maybe(z.object({ media_type: z.string(), data: z.string() })),
  inlineData: maybe(z.object({ mimeType: z.string(), data: z.string() })),
});
const blocksSchema = listOf(blockSchema);

/** The text and images in a message's content, in any of the four protocols. */
export function partsOf(content: unknown): Part[] {
  if (typeof content === "string") return textParts(content);
  return blocksSchema.parse(content).flatMap(({ text, image_url: url, source, inlineData }): Part[] => {
    const inUrl = /^data:([^;,]+);base64,/.exec(url ?? "");
    const mediaType = inUrl?.[1] ?? source?.media_type ?? inlineData?.mimeType;
    const base64 = url?.slice(inUrl?.[0].length) ?? source?.data ?? inlineData?.data;
    return mediaType?.startsWith("image/") && base64 ? [{ type: "image", mediaType, base64 }] : textParts(text);
  });
}

/** Undefined if it is not JSON. */
export function jsonIn(source: string): unknown {
  try {
    return parseBoundedJson(source);
  } catch {
    return undefined;
  }
}
