import type { Config } from "vega-lite";
import { isNamed } from "../../analysis/compare/arm-labels.js";

/**
 * An SVG cannot know the colour of the page under it, so the background is transparent and every colour is a mid-tone.
 * This grey has a contrast above 4 against both white and near-black.
 */
export const INK = "#757c86";
export const GOOD = "#1f9d74";
export const BAD = "#dd5c3c";
/** Labels are laid out for Helvetica. A bare Linux would fall back on plain DejaVu Sans, which is too wide for them. */
export const FONT = "Helvetica, Arial, 'Liberation Sans', Arimo, 'DejaVu Sans Condensed', sans-serif";
export const FONT_SIZE = 12;
export const LINE_HEIGHT = 14;

const FIRST_ARM = "#3d84d6";
const ARM_COLOURS = [FIRST_ARM, "#cc7f14", "#9a6bd6", "#1a9aa8", "#d15f9c", "#7f9426", "#a8775a", "#6c7fa8"];

export type ArmColour = (harness: string, model?: string) => string;

/**
 * Assigns colours to arms. Pass `context.arms`, so that an arm has the same colour in every report on the same results.
 * The colour follows the harness, or the model if there is only one harness. If there are too few colours, all arms
 * share one, since a repeated colour would suggest a link.
 */
export function armColours(arms: readonly { harness: string; model: string }[]): ArmColour {
  const harnesses = [...new Set(arms.map((arm) => arm.harness))];
  const byModel = harnesses.length === 1;
  const names = byModel ? [...new Set(arms.map((arm) => arm.model))] : harnesses;
  if (names.length > ARM_COLOURS.length) return () => FIRST_ARM;
  return (label, model) => {
    const named = arms.find((arm) => arm.harness === label) ?? arms.find((arm) => isNamed(arm, label));
    const name = byModel ? (model ?? named?.model ?? arms[0]?.model) : named?.harness;
    return ARM_COLOURS[names.indexOf(name ?? "")] ?? INK;
  };
}

export const THEME: Config = {
  background: "transparent",
  font: FONT,
  padding: 10,
  aria: false,
  view: { stroke: null },
  title: {
    color: INK,
    fontSize: 14,
    fontWeight: "bold",
    anchor: "start",
    offset: 12,
    subtitleColor: INK,
    subtitleFontSize: FONT_SIZE,
    subtitlePadding: 5,
  },
  axis: {
    domain: false,
    ticks: false,
    gridColor: INK,
    gridOpacity: 0.2,
    labelColor: INK,
    labelFontSize: 11,
    labelPadding: 6,
    labelFlush: false,
    labelSeparation: 6,
    titleColor: INK,
    titleFontSize: FONT_SIZE,
    titleFontWeight: "normal",
    titlePadding: 8,
  },
  text: { color: INK, fontSize: FONT_SIZE, lineHeight: LINE_HEIGHT },
};
