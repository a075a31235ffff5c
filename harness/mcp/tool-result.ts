import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/sdk/types.js";
import { LIMITS } from "../../lib/input/limits.js";
import { clip } from "../../lib/text/clip.js";
import { imageHeader } from "../models/images/image-header.js";
import { type ToolResult, toolError } from "../tools/tool.js";

type Image = NonNullable<ToolResult["images"]>[number];

/** A provider refuses a whole request that holds a broken image, so the bytes decide and not the stated type. */
function imageIn(block: ContentBlock): Image | null {
  if (block.type !== "image") return null;
  const bytes = Buffer.from(block.data, "base64");
  const header = bytes.length <= LIMITS.imageBytes && imageHeader(bytes);
  return header ? { type: "image", mediaType: `image/${header.format}`, base64: block.data } : null;
}

function textIn(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `${block.name}: ${block.uri}`;
  if (block.type !== "resource") return `[${block.mimeType}, which cannot be shown]`;
  return "text" in block.resource ? block.resource.text : `[${block.resource.uri}, which cannot be shown]`;
}

/** What the model is shown of a server's result. Its text is bounded like a command's output. */
export function toolResultOf({ content, structuredContent, isError }: CallToolResult): ToolResult {
  const texts: string[] = [];
  const images: Image[] = [];
  for (const block of content) {
    const image = imageIn(block);
    if (image) images.push(image);
    else texts.push(textIn(block));
  }
  if (texts.length === 0 && structuredContent) texts.push(JSON.stringify(structuredContent));
  const text = clip(texts.join("\n"), LIMITS.commandOutputBytes);
  return isError ? toolError(text) : { text, ...(images.length > 0 && { images }) };
}
