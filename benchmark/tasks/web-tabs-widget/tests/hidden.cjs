const assert = require("node:assert/strict");
const grade = require("./browser.cjs");

const focused = ({ run }) => run(() => document.activeElement.id);

async function shows({ run }, ...panels) {
  const state = await run(() => {
    const tabs = [...document.querySelectorAll('[role="tab"]')];
    return {
      notFalse: tabs.filter((tab) => tab.getAttribute("aria-selected") !== "false").map((tab) => `${tab.id} ${tab.getAttribute("aria-selected")}`),
      shown: [...document.querySelectorAll('[role="tabpanel"]')].filter(isShown).map(({ id }) => id),
    };
  });
  assert.deepEqual(state, { notFalse: panels.map((panel) => `${panel}-tab true`), shown: panels });
}

async function presses(browser, steps, ...others) {
  for (const [key, panel] of steps) {
    await browser.press(key);
    await shows(browser, panel, ...others);
    assert.equal(await focused(browser), `${panel}-tab`);
  }
}

grade({
  "each group starts on its own tab": async (browser) => {
    await browser.open("index.html", 1280);
    await shows(browser, "details", "collect");
  },
  "a click selects within its group, unless the tab is disabled": async (browser) => {
    for (const tab of ["post", "reviews"]) await browser.click(`#${tab}-tab`);
    await shows(browser, "details", "post");
    await browser.click("#sizes-tab");
    await shows(browser, "sizes", "post");
  },
  "the keys move, wrap round and skip": (browser) =>
    presses(browser, [["ArrowRight", "care"], ["ArrowRight", "details"], ["ArrowLeft", "care"], ["ArrowLeft", "sizes"], ["End", "care"], ["Home", "details"]], "post"),
  "the Tab key stops only at selected tabs": async (browser) => {
    const stops = [];
    // A panel may be a stop too.
    while (stops.length < 4 && !stops.includes("post-tab")) {
      await browser.press("Tab");
      stops.push(await focused(browser));
    }
    assert.deepEqual(stops.filter((id) => id.endsWith("-tab")), ["post-tab"]);
    await browser.press("Tab");
    assert.notEqual(await focused(browser), "collect-tab");
  },
  "it works on another page": async (browser) => {
    await browser.open("other.html", 1280);
    await shows(browser, "b");
    await browser.click("#c-tab");
    await presses(browser, [["Home", "b"], ["End", "c"], ["ArrowRight", "b"]]);
  },
  "no script throws": ({ errors }) => assert.deepEqual(errors, []),
});
