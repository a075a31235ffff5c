import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { callingLine, parseCells } from "../../../reports/notebook/cells.js";
import { rowsTable, themedChart } from "../../../reports/notebook/outputs.js";
import { outputsMarkdown, pageOutputs } from "../../../reports/notebook/render.js";

const last = async (source: string) => (await parseCells(source)).at(-1);

/** Whole statements that hold a false marker, or that would fool a scanner about the next true one. */
const DECOYS = [
  "f(`\n// %%\n`);",
  "f(`$" + "{g(`\n// %% [markdown]\n`)}`);",
  "/*\n// %%\n*/",
  'f("a\\\n// %% b");',
  'f("// %%"); // %%',
  "f(/`/, /[/*]/, a / b / c);",
  "// it's a ` here",
  "if (a) {\n  // %%\n}",
  "// %%time",
];

describe("a notebook's cells", () => {
  it("begin at each marker between statements, whatever the line ends and the code around them", async () => {
    const cell = fc.record({
      marker: fc.constantFrom("// %%", "//%%", "  //  %%"),
      title: fc.constantFrom("", "Run it", "50% — ça"),
      prose: fc.option(fc.constantFrom("# Title", "It's `x`\n\n- a\n  - b", "/* no comment */")),
      code: fc.array(fc.constantFrom(...DECOYS), { maxLength: 2 }).map((some) => ["f();", ...some].join("\n")),
    });
    const file = fc.tuple(fc.array(cell, { maxLength: 4 }), fc.constantFrom("\n", "\r\n", "\r"), fc.boolean());
    await fc.assert(
      fc.asyncProperty(file, async ([cells, ending, bom]) => {
        const texts = cells.map(({ marker, title, prose, code }) =>
          prose === null
            ? `${marker} ${title}\n${code}\n`
            : `${marker} ${title} [markdown]\n${prose.replace(/^/gm, "// ")}\n\n${code}\n`,
        );
        const [, ...found] = await parseCells((bom ? "\uFEFF" : "") + texts.join("").replaceAll("\n", ending));
        expect(found).toEqual(
          cells.map(({ title, prose, code }, at) => ({
            kind: prose === null ? "code" : "markdown",
            title,
            prose: prose ?? "",
            code,
            line: texts.slice(0, at).join("").split("\n").length,
          })),
        );
      }),
      { seed: 8, numRuns: 60 },
    );
  });

  it.each([
    ["/*\n# A\n\n- b\n*/", "# A\n\n- b"],
    ["/*\n   A\n     b\n*/", "A\n  b"],
    ["/**\n * # A\n *\n * * b\n */", "# A\n\n* b"],
    ["/*\n* a\n* b\n*/", "* a\n* b"],
    ["/* One line. */", "One line."],
    ["// a\n\n// b\n//c", "a\n\nb\nc"],
    ["// a\n// biome-ignore lint: why\nf();", "a"],
  ])("take %j as prose", async (comment, prose) => {
    expect(await last(`// %% [markdown]\n${comment}\n`)).toMatchObject({ kind: "markdown", prose });
  });

  it.each([
    ["// %% [markdown] Results", "markdown", "Results"],
    ["// %%[md]", "markdown", ""],
    ['// %% Load tags=["slow"]', "code", "Load"],
  ])("read the marker %j", async (marker, kind, title) => {
    expect(await last(marker)).toMatchObject({ kind, title });
  });

  it("own what their helpers show, and not what a file with a like name does", () => {
    const stack =
      "Error: at /a (1)/n.ts:99:1\n    at f (/a (1)/n.ts:3:1)\n    at async /a (1)/n.ts:12:5\n    at /b/a (1)/n.ts:40:1";
    expect(callingLine(stack, ["/a (1)/n.ts"])).toBe(12);
    expect(callingLine(stack, ["/other.ts"])).toBeNull();
  });
});

describe("a notebook's page", () => {
  it("ends at the cell that failed", async () => {
    const cells = await parseCells("// %% [markdown] One\n// first\n// %%\nf();\n// %% [markdown]\n// later");
    const page = { cells, outputs: [[], [], rowsTable([{ a: 1 }]), []], failed: 2 };
    expect(outputsMarkdown(pageOutputs(page, true))).toBe(
      "## One\n\nfirst\n\n```ts\nf();\n```\n\n| a |\n| --- |\n| 1 |\n\nThe rest of the notebook is not shown.\n",
    );
  });

  it("tabulates uneven rows, with the data as text", () => {
    const rows = [
      { name: "<b>|x", rate: 2 / 3 },
      { name: "y", tokens: 1234567n, rate: null, ok: true },
    ];
    expect(outputsMarkdown(rowsTable(rows))).toContain("| &lt;b&gt;\\|x | 0.667 | – | – |\n| y | – | 1234567 | yes |");
  });

  it("themes a spec, and lets the spec overrule the theme", () => {
    const block = themedChart("T", { data: { values: [] }, mark: "bar", config: { axis: { labelFontSize: 20 } } }, [
      "red",
    ]);
    expect(block).toMatchObject({
      spec: {
        title: "T",
        config: { background: "transparent", mark: { color: "red" }, axis: { labelFontSize: 20, ticks: false } },
      },
    });
  });
});
