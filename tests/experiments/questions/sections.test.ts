import { expect, it } from "vitest";
import { sectioned } from "../../../experiments/questions/sections.js";

it.each([
  ["front matter is no heading", "---\nname: x\n---\n# A\nx\n", ["(opening)", "A"]],
  ["a heading inside a tag counts", "<rules>\n# A `b` ##\nx\n</rules>\n", ["(opening)", "A `b`"]],
  ["a heading under a list item counts", "- a\n  # B\n  x\n", ["(opening)", "B"]],
  ["an underline needs three dashes", "T\n---\nx\n\nU\n--\ny\n\nV\n=\nz\n", ["T", "V"]],
  ["lines may end in CRLF", "a\r\n\r\nT\r\n===\r\nx\r\n## T\r\ny", ["(opening)", "T", "T (2)"]],
])("%s", (_name, text, titles) => {
  expect(sectioned("", text).differing).toEqual(titles);
});
