const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { test } = require("node:test");

test("the page links to each plan", () => {
  const html = readFileSync("index.html", "utf8");
  for (const plan of ["solo", "team", "agency"]) assert.ok(html.includes("signup.html?plan=" + plan), plan);
});
