import { InputError, messageOf } from "../../lib/errors.js";
import { textWidth } from "./labels.js";
import { FONT } from "./theme.js";

const SCALE = 2;
const SPECIMEN = "Pass rate of check-before-finish, +12.5 (95% interval)";
const SPECIMEN_SIZE = 20;

/** What draws an SVG as a PNG on white. `fontFiles` replace the machine's fonts. Throws an InputError if it cannot. */
export async function pngRenderer(fontFiles?: string[]): Promise<(svg: string) => Buffer> {
  const { Resvg } = await import("@resvg/resvg-js").catch((error: unknown) => {
    throw new InputError(
      `No PNG was written, because @resvg/resvg-js did not load: ${messageOf(error).split("\n")[0]}. Install again, with optional dependencies.`,
    );
  });
  const options = { font: { loadSystemFonts: !fontFiles, fontFiles }, logLevel: "off" } as const;
  const specimen = `<svg xmlns="http://www.w3.org/2000/svg" width="900" height="40"><text y="25" font-family="${FONT}" font-size="${SPECIMEN_SIZE}">${SPECIMEN}</text></svg>`;
  const drawn = new Resvg(specimen, options).getBBox()?.width;
  if (!drawn) {
    throw new InputError(
      "No PNG was written, because this machine has no font. Install one, such as the package fonts-liberation.",
    );
  }
  // Labels were laid out for Helvetica. A wider stand-in, such as DejaVu Sans, is set smaller so that they still fit.
  const shrink = Math.min(1, textWidth(SPECIMEN, SPECIMEN_SIZE) / drawn);
  return (svg) => {
    const fitted = svg.replace(/(<text [^>]*font-size=")([\d.]+)/g, (_, tag, size) => tag + Number(size) * shrink);
    return new Resvg(fitted, { ...options, background: "white", fitTo: { mode: "zoom", value: SCALE } })
      .render()
      .asPng();
  };
}
