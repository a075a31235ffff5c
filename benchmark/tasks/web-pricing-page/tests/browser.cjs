// Drives Chromium over its debugging pipe, with no package, and serves it the work directory.
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const os = require("node:os");
const path = require("node:path");

const TYPES = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".mjs": "text/javascript", ".svg": "image/svg+xml" };
const KEYS = { Tab: 9, Enter: 13, End: 35, Home: 36, ArrowLeft: 37, ArrowRight: 39 };
const FLAGS = ["--headless", "--no-sandbox", "--no-zygote", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", "--disable-extensions", "--disable-background-networking", "--disable-component-update", "--hide-scrollbars", "--remote-debugging-pipe"];

// In the page, for every check.
const HELPERS = {
  // The innermost elements that hold a text, shown or not.
  holders(text, within = document.body) {
    const has = (element) => element.textContent.replace(/[\s\u00ad\u200b]/g, "").includes(text.replace(/\s/g, ""));
    return [...within.querySelectorAll(":not(script, style)")].filter((one) => has(one) && ![...one.children].some(has));
  },
  isShown(element) {
    const { width, height } = element.getBoundingClientRect();
    return width > 1 && height > 1 && element.checkVisibility({ checkOpacity: true, checkVisibilityCSS: true });
  },
  // Whether all of its text can be read: large enough, and neither clipped nor off the screen.
  isReadable(element, mayScroll) {
    if (!isShown(element)) return false;
    const scale = element.getBoundingClientRect().width / element.offsetWidth;
    if (parseFloat(getComputedStyle(element).fontSize) * scale < 11.6) return false;
    const range = document.createRange();
    range.selectNodeContents(element);
    let box = range.getBoundingClientRect();
    for (let outer = element; outer !== document.body; outer = outer.parentElement) {
      const { overflowX, overflowY } = getComputedStyle(outer);
      const frame = outer.getBoundingClientRect();
      const clips = (overflow) => overflow === "hidden" || overflow === "clip";
      if (clips(overflowX) && (box.left < frame.left - 1 || box.right > frame.right + 1)) return false;
      if (clips(overflowY) && (box.top < frame.top - 4 || box.bottom > frame.bottom + 4)) return false;
      if (mayScroll && /auto|scroll/.test(overflowX)) box = frame;
    }
    return box.left >= -1 && box.right <= document.documentElement.clientWidth + 1;
  },
};

async function openBrowser() {
  const server = http.createServer((request, response) => {
    const { pathname } = new URL(request.url, "http://site");
    // A page of the grader's own is served beside the solution's files.
    const file = path.join(pathname === "/other.html" ? __dirname : process.cwd(), pathname);
    const type = TYPES[path.extname(file)];
    fs.readFile(file, (error, bytes) => response.writeHead(error ? 404 : 200, type ? { "content-type": `${type}; charset=utf-8` } : {}).end(bytes));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const profile = fs.mkdtempSync(path.join(os.tmpdir(), "grader-"));
  const options = { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"], detached: true, env: { ...process.env, HOME: profile } };
  const child = spawn("chromium", [...FLAGS, `--user-data-dir=${profile}`, "about:blank"], options);
  await once(child, "spawn");
  process.on("exit", () => child.exitCode === null && process.kill(-child.pid, "SIGKILL"));
  const waiting = new Map();
  const errors = [];
  let [count, held, sessionId] = [0, "", undefined];
  const send = (method, params = {}) =>
    new Promise((resolve, reject) => {
      waiting.set(++count, ({ result, error }) => (error ? reject(new Error(error.message)) : resolve(result)));
      child.stdio[3].write(`${JSON.stringify({ id: count, method, params, sessionId })}\0`);
    });
  child.on("exit", () => waiting.forEach((answer) => answer({ error: { message: "Chromium exited." } })));
  child.stdio[4].setEncoding("utf8").on("data", (text) => {
    const pieces = (held + text).split("\0");
    held = pieces.pop();
    for (const message of pieces.map((piece) => JSON.parse(piece))) {
      if (message.method === "Runtime.exceptionThrown") errors.push(message.params.exceptionDetails.exception?.description);
      if (message.method === "Page.javascriptDialogOpening") send("Page.handleJavaScriptDialog", { accept: false });
      waiting.get(message.id ?? message.method)?.(message);
    }
  });
  const { targetId } = await send("Target.createTarget", { url: "about:blank" });
  ({ sessionId } = await send("Target.attachToTarget", { targetId, flatten: true }));
  await Promise.all([send("Page.enable"), send("Runtime.enable"), send("Emulation.setFocusEmulationEnabled", { enabled: true })]);

  async function run(action, ...values) {
    const helpers = Object.values(HELPERS).map((helper) => `function ${helper}`).join("\n");
    const expression = `(() => { ${helpers}\nreturn (${action})(...${JSON.stringify(values)}); })()`;
    const { result, exceptionDetails } = await send("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true });
    if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
    return result.value;
  }
  // A solution may take a frame or two, and may animate.
  const settle = () =>
    run(async () => {
      for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
      for (const one of document.getAnimations()) if (Number.isFinite(one.effect.getComputedTiming().endTime)) one.finish();
    });
  return {
    errors,
    run,
    async open(file, width) {
      await send("Emulation.setDeviceMetricsOverride", { width, height: 900, deviceScaleFactor: 1, mobile: width < 500 });
      const loaded = new Promise((resolve) => waiting.set("Page.loadEventFired", resolve));
      const { errorText } = await send("Page.navigate", { url: `http://127.0.0.1:${server.address().port}/${file}` });
      if (errorText) throw new Error(`${file}: ${errorText}`);
      await loaded;
      await settle();
    },
    async click(selector) {
      const point = await run((selector) => {
        const element = document.querySelector(selector);
        element.scrollIntoView({ block: "center", behavior: "instant" });
        const { left, top, width, height } = element.getBoundingClientRect();
        return { x: left + width / 2, y: top + height / 2 };
      }, selector);
      for (const type of ["mousePressed", "mouseReleased"]) await send("Input.dispatchMouseEvent", { type, ...point, button: "left", clickCount: 1 });
      await settle();
    },
    async press(key) {
      for (const type of ["rawKeyDown", "keyUp"]) await send("Input.dispatchKeyEvent", { type, key, code: key, windowsVirtualKeyCode: KEYS[key] });
      await settle();
    },
  };
}

// Runs the checks in order, up to the first that fails. With no browser there is no reward: that is not the solution's fault.
module.exports = async function grade(checks) {
  const reward = path.join(process.env.VERIFIER_DIR ?? "/logs/verifier", "reward.txt");
  const browser = await openBrowser();
  fs.writeFileSync(reward, "0\n");
  setTimeout(() => process.exit(1), 90000);
  for (const [name, check] of Object.entries(checks)) {
    try {
      await check(browser);
      console.log(`ok - ${name}`);
    } catch (error) {
      console.log(`not ok - ${name}\n${error.message}`);
      process.exit(1);
    }
  }
  fs.writeFileSync(reward, "1\n");
  process.exit(0);
};
