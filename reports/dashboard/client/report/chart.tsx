import { useMemo, useState } from "preact/hooks";
import { INK } from "../../../charts/theme.js";
import { Scroller } from "../parts.js";
import { useTheme } from "../theme.js";

/** A chart shrinks to fit until its labels are this share of their size, and then scrolls. */
const LEAST_SCALE = 0.8;
const MAX_SCALE = 1.15;
/** A report's labels are a grey that does on any page. Here the page is known. */
const LABELS = { light: "#465062", dark: "#b4bcca" };
const INKED = new RegExp(`(<text [^>]*fill=")${INK}`, "g");

/** As an image, in which an SVG can run and load nothing. */
export function Chart({ svg, description }: { svg: string; description: string }) {
  const theme = useTheme();
  const [fits, setFits] = useState(false);
  const source = useMemo(
    () => `data:image/svg+xml,${encodeURIComponent(svg.replace(INKED, `$1${LABELS[theme]}`).toWellFormed())}`,
    [svg, theme],
  );
  const [width = 0, height] = ["width", "height"].map((side) =>
    Number(svg.match(new RegExp(`<svg[^>]* ${side}="([\\d.]+)"`))?.[1]),
  );
  const style = { minWidth: `${fits ? 0 : width * LEAST_SCALE}px`, maxWidth: `${width * MAX_SCALE}px` };
  return (
    <figure class="chart">
      <Scroller label={description}>
        <img src={source} alt={description} width={width} height={height} style={style} />
      </Scroller>
      <button type="button" class="narrow-only" onClick={() => setFits(!fits)}>
        {fits ? "Enlarge" : "Fit to the screen"}
      </button>
    </figure>
  );
}
