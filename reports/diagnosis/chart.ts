import { PATTERNS } from "../../analysis/patterns/catalogue.js";
import type { Pattern } from "../../analysis/patterns/diagnosis.js";
import { percent, quantity } from "../../lib/text/wording.js";
import { barChart } from "../charts/bars.js";
import { chart, type Layer, layOutRows, literal, textLayer } from "../charts/frame.js";
import { BAD, GOOD, INK } from "../charts/theme.js";
import type { Block } from "../report.js";

const FULL_BAR = 400;
const VALUE_ROOM = 50;
const BAR = 11;
const LEGEND_STEP = 130;

/** Failures and passes share one scale, so that the gap between a pattern's two bars can be read. */
export function frequencyChart(patterns: readonly Pattern[]): Block[] {
  const sides = [
    { title: "Among failures", colour: BAD, shares: patterns.map(({ amongFailures }) => amongFailures) },
    { title: "Among passes", colour: GOOD, shares: patterns.map(({ amongPasses }) => amongPasses) },
  ].filter(({ shares }) => shares.some((share) => share !== null));
  if (sides.length === 0) return [];
  const { height, middle, labels } = layOutRows(
    patterns.map(({ name }) => name),
    36,
  );
  const bars = sides.flatMap(({ colour, shares }, side) =>
    shares.map((share, row) => ({
      start: 0,
      end: (share ?? 0) * FULL_BAR,
      y: middle(row) + (side - (sides.length - 1) / 2) * (BAR + 2),
      colour,
      text: percent(share, 0),
    })),
  );
  const layer: Layer[] = [
    {
      data: { values: bars },
      mark: { type: "rule", strokeWidth: BAR },
      encoding: {
        x: literal("start"),
        x2: { field: "end" },
        y: literal("y"),
        color: { field: "colour", type: "nominal", scale: null },
      },
    },
    labels,
    textLayer(
      bars.map(({ end, y, text }) => ({ x: end && end + 6, y, lines: [text] })),
      { align: "left", fontSize: 11 },
    ),
    ...sides.map(({ title, colour }, side) =>
      textLayer([{ x: side * LEGEND_STEP, y: -10, lines: [title] }], {
        align: "left",
        fontWeight: "bold",
        color: colour,
      }),
    ),
  ];
  const caption = {
    name: "patterns",
    title: "Share of trials that show each pattern",
    subtitle: "A gap between the bars is an association, not a cause.",
  };
  return [chart(caption, { width: FULL_BAR + VALUE_ROOM, height, layer })];
}

/** Wasted steps and whole failed trials differ too much in size and in meaning to share a panel. */
export function tokenChart(patterns: readonly Pattern[]): Block[] {
  const caption = {
    name: "pattern-tokens",
    title: "Tokens that go with each pattern",
    subtitle: "Each panel has its own scale. Patterns overlap, so the bars do not add up.",
  };
  const tokens = (kind: string): (number | null)[] =>
    patterns.map((pattern) => (PATTERNS[pattern.name].kind === kind ? pattern.tokens : null));
  return barChart(
    caption,
    patterns.map(({ name }) => ({ label: name, colour: INK })),
    [
      { title: "Spent on the pattern itself", values: tokens("waste"), format: quantity },
      { title: "Spent on failed trials that show it", values: tokens("failure"), format: quantity },
    ],
  );
}
