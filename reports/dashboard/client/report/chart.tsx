import { useMemo, useState } from "preact/hooks";
import { INK } from "../../../charts/theme.js";
import { Scroller } from "../parts.js";
import { useTheme } from "../theme.js";

/** A chart shrinks to fit until its labels are this share of their size, and then scrolls. */
const MIN_SCALE = 0.8;
const MAX_SCALE = 1.15;
/** A report's labels are a grey that works on any background. Here the theme is known, so they get more contrast. */
const LABELS = { light: "#465062", dark: "#b4bcca" };
const INKED = new RegExp(`(<text [^>]*fill=")${INK}`, "g");

/** Shows the SVG in an `<img>`, where it can neither run scripts nor load anything. */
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
  const style = { minWidth: `${fits ? 0 : width * MIN_SCALE}px`, maxWidth: `${width * MAX_SCALE}px` };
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
