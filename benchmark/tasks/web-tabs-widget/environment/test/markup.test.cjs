const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { test } = require("node:test");

const html = readFileSync("index.html", "utf8");

test("the page loads the script", () => {
  assert.match(html, /<script[^>]+tabs\.js/);
});

test("every tab has its panel", () => {
  const ids = [...html.matchAll(/aria-controls="(\w+)"/g)].map((match) => match[1]);
  assert.equal(ids.filter((id) => html.includes(' id="' + id + '"')).length, 6);
});
