const assert = require("node:assert/strict");
const grade = require("./browser.cjs");

const DISHES = ["Fish soup", "Crab roll", "Leek tart"];
const TEXTS = [
  ...["Harbour Café", "Today's dishes", "When we are open", "Book a table", "Private parties", "Opening hours", "Bookings"],
  "Fresh from the boats every morning, cooked to order all day.",
  ...DISHES,
  ...["Cod, mussels and fennel, with sourdough.", "Brown and white meat in a toasted bun.", "Slow-cooked leeks and mature cheddar."],
  "reservations.and.private.parties@harbourcafe.example",
];
const CELLS = [
  ...["Summer", "07:00 to 21:00", "08:00 to 22:00", "09:00 to 18:00", "10:00 to 17:00"],
  ...["Winter", "08:00 to 16:00", "09:00 to 17:00", "10:00 to 15:00", "Closed all day"],
];

const fits = (width) => async ({ open, run }) => {
  await open("index.html", width);
  const widths = await run(() => [document.documentElement.clientWidth, document.documentElement.scrollWidth]);
  assert.deepEqual(widths, [width, width], `The screen and the page are ${widths.join(" and ")} px wide.`);
  const unreadable = (texts, mayScroll) => texts.filter((text) => !holders(text).some((one) => isReadable(one, mayScroll)));
  assert.deepEqual([...(await run(unreadable, TEXTS, false)), ...(await run(unreadable, CELLS, true))], []);
};

grade({
  ...Object.fromEntries([320, 390, 620, 800, 1280].map((width) => [`all fits and can be read at ${width} px`, fits(width)])),
  "the dishes are side by side on a desktop": async ({ run }) => {
    const [a, b, c] = await run((names) => names.map((name) => holders(name).find(isShown).getBoundingClientRect().toJSON()), DISHES);
    assert.ok(a.right <= b.left + 1 && b.right <= c.left + 1 && Math.abs(a.top - b.top) < 40 && Math.abs(a.top - c.top) < 40);
  },
});
