const assert = require("node:assert/strict");
const grade = require("./browser.cjs");

const PLANS = [
  { name: "Solo", price: "$5 a month", features: ["1 project", "Email support"] },
  { name: "Team", price: "$20 a month", features: ["10 projects", "Shared folders", "Priority support"] },
  { name: "Agency", price: "$60 a month", features: ["Unlimited projects", "Client accounts", "Audit log", "Phone support"] },
];

function readPlans(plans) {
  return [...document.querySelectorAll("article")].map((article, index) => {
    const { name, price, features } = plans[index];
    const reads = (text, selector = "*") => holders(text, article).some((one) => one.closest(selector) && isReadable(one));
    const link = holders(`Choose ${name}`, article)[0].closest("a");
    const wanted = [[name, "h2"], [price], [`Choose ${name}`, "a"], ...features.map((feature) => [feature, "li"])];
    return {
      unreadable: wanted.filter(([text, selector]) => !reads(text, selector)).map(([text]) => text),
      popular: reads("Most popular"),
      target: link.pathname + link.search,
      colours: [getComputedStyle(link).color, getComputedStyle(link).backgroundColor],
      box: article.getBoundingClientRect().toJSON(),
      link: link.getBoundingClientRect().toJSON(),
    };
  });
}

const meetsSpec = (width) => async ({ open, run }) => {
  await open("index.html", width);
  const widths = await run(() => [document.documentElement.clientWidth, document.documentElement.scrollWidth]);
  assert.deepEqual(widths, [width, width], `The screen and the page are ${widths.join(" and ")} px wide.`);
  const titles = await run(() => [document.title, ...[...document.querySelectorAll("h1")].map((h1) => isReadable(h1) && h1.textContent.trim().replace(/\s+/g, " "))]);
  assert.deepEqual(titles, ["Plans and prices", "Plans and prices"]);
  const plans = await run(readPlans, PLANS);
  assert.deepEqual(plans.flatMap(({ unreadable }) => unreadable), []);
  assert.deepEqual(plans.map(({ popular }) => popular), [false, true, false]);
  for (const [index, { target, colours, box, link }] of plans.entries()) {
    assert.equal(target, `/signup.html?plan=${PLANS[index].name.toLowerCase()}`);
    assert.deepEqual(colours, ["rgb(255, 255, 255)", "rgb(11, 92, 173)"]);
    assert.ok(link.height >= 43.5, "A link is under 44 px high.");
    const before = plans[index - 1];
    if (width < 900) {
      assert.ok(box.width >= width * 0.8 - 1, "A plan is too narrow.");
      assert.ok(!before || box.top >= before.box.bottom - 1, "The plans are not one above the other.");
    } else if (before) {
      assert.ok(box.left - before.box.right >= 15.5, "The plans are not side by side and 16 px apart.");
      for (const side of ["top", "width", "height"]) assert.ok(Math.abs(box[side] - before.box[side]) <= 4, `The plans differ in ${side}.`);
      assert.ok(Math.abs(link.top - before.link.top) <= 4, "The links are not level.");
    }
  }
};

grade(Object.fromEntries([1280, 900, 899, 390, 320].map((width) => [`it meets the spec at ${width} px`, meetsSpec(width)])));
