const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { test } = require("node:test");

const html = readFileSync("index.html", "utf8");

test("the page keeps its viewport tag", () => {
  assert.match(html, /width=device-width/);
});

test("the page keeps its dishes and its hours", () => {
  for (const text of ["Fish soup", "Crab roll", "Leek tart", "Closed all day"]) assert.ok(html.includes(text), text);
});
