import type { TopLevelSpec } from "vega-lite";
import { textWidth } from "./labels.js";

interface TextItem {
  fontSize?: number;
  fontWeight?: string | number;
}

/** Vega exports `textMetrics` for this purpose, but leaves it out of its types. */
interface WithTextMetrics {
  textMetrics: { width: (item: TextItem, text: unknown) => number };
}

const BOLD_WIDENING = 1.1;

export async function chartSvg(spec: TopLevelSpec): Promise<string> {
  const [vega, { compile }] = await Promise.all([import("vega"), import("vega-lite")]);
  // With no canvas, Vega takes every character to be 0.8 em wide.
  (vega as unknown as WithTextMetrics).textMetrics.width = (item, text) =>
    textWidth(String(text ?? ""), item.fontSize) * (item.fontWeight === "bold" ? BOLD_WIDENING : 1);
  const view = new vega.View(vega.parse(compile(spec).spec), { renderer: "none" });
  try {
    return await view.toSVG();
  } finally {
    view.finalize();
  }
}
