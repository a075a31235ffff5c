import { describe, expect, it } from "vitest";
import { imageWithBrowser } from "../../../harness/browser/layer.js";
import { textOf } from "../../../harness/loop/messages.js";
import { openDocker } from "../../../harness/sandboxes/docker/docker.js";
import { connectDocker } from "../../../harness/sandboxes/docker/engine.js";
import { browserImage, ensureImage } from "../../../harness/sandboxes/docker/images.js";
import { openBubblewrap } from "../../../harness/sandboxes/local/bubblewrap.js";
import { openHost } from "../../../harness/sandboxes/local/host.js";
import { InfrastructureError } from "../../../lib/errors.js";
import { needs } from "../../support/services.js";
import { imagesOf, leftEdgeOf, looking, page, sizeOf } from "../browser/looking.js";

let image: Promise<string> | undefined;

async function container(user?: string) {
  const docker = await connectDocker();
  const options = { signal: new AbortController().signal, onProgress() {} };
  image ??= ensureImage(docker, browserImage(), options).then((base) => imageWithBrowser(base, options));
  return openDocker(docker, { image: await image, network: false, user });
}

/** Each row of pixels has its own number as its colour. The last rows appear only when they are scrolled to. */
const NUMBERED = page(`<style>html{scroll-behavior:smooth} i{display:block;height:1px;width:50px}</style>
<header style="position:fixed;top:0;width:100%;height:40px;background:#fff"></header>
<script>
for (let row = 0; row < 10000; row++) document.write('<i style="background:#' + row.toString(16).padStart(6, 0) + '"></i>');
const last = [...document.querySelectorAll("i")].at(-1);
last.style.cssText += "opacity:0;transition:opacity 30s";
new IntersectionObserver(([seen]) => seen.isIntersecting && (last.style.opacity = 1)).observe(last);
</script>`);

const FAULTY = page(`<style>@keyframes spin{to{rotate:1turn}}</style>
<h1 style="animation:spin 3s infinite">Shop</h1><p id="now"></p><img src="gone.png" loading="lazy">
<main><table id="prices" style="width:600px"><tr><td>Tea</table></main>
<div style="overflow-x:auto"><pre style="width:900px">scrolls by itself</pre></div>
<div style="overflow:hidden"><p class="lost" style="width:500px">clipped</p></div>
<script>alert("Welcome"); console.error("no stock");
setInterval(() => (now.textContent = Date.now() + " " + Math.random()), 70);
setTimeout(() => late(), 500); missing();</script>`);

const SERVER = `require("http").createServer((request, response) => {
  if (request.url === "/hangs") return response.setHeader("content-type", "text/html").end("<script>for(;;);</script>");
  response.setHeader("content-type", "text/html").end("<script>console.error('" + process.argv[2] + "')</script>");
}).listen(4321)`;

describe("screenshots in Docker", () => {
  needs("browser");

  it("cover every row of a 10,000-pixel page once, with its fixed header only at the top", async () => {
    const { result, images, text } = await (await looking(await container(), { "index.html": NUMBERED })).judge();
    expect(result).toBe("pass");
    expect(images.map(sizeOf)).toEqual([[1440, 1000], [390, 844], ...Array(7).fill([1440, 1280]), [1440, 1040]]);
    const rows = Array.from({ length: 10_000 }, (_, row) => (row < 40 ? 0xffffff : row));
    expect(images.slice(2).flatMap(leftEdgeOf)).toEqual(rows);
    expect(text).toContain("desktop, segment 8 of 8, from 8960 to 10000 px of 10000");
  });

  it("hold a longer page, which the architect still sees", async () => {
    const files = { "index.html": page('<div style="height:1281px"></div>') };
    const { judge, survey } = await looking(await container(), files, { maxSegments: 1 });
    expect(await judge()).toMatchObject({ result: "hold", findings: [expect.stringContaining("is 1281 px high")] });
    const content = await survey();
    expect(imagesOf(content)).toHaveLength(3);
    expect(textOf({ content })).toContain("No visual task can pass until it fits.");
  });

  it("give errors and overflow, the same to the byte for another user in another container", async () => {
    const seen = [];
    for (const user of [undefined, "4242:4242"]) {
      const sandbox = await container(user);
      seen.push(await (await looking(sandbox, { "public/index.html": FAULTY })).judge());
      const left = await sandbox.exec("find . -type f; ls /tmp/harness-lab-screenshots/page1-phone.png");
      expect(left.stdout).toBe("./public/index.html\n/tmp/harness-lab-screenshots/page1-phone.png\n");
    }
    const { text } = seen[0];
    expect(text).toContain("(desktop): the page is 1000 px high. No horizontal overflow.\n");
    expect(text).toContain("overflow: 210 px. Caused by: table#prices (600 px wide, 210 px past the edge). Cut off");
    for (const fact of ["p.lost (500", "- no stock", "missing is not", "late is not", "- /gone.png (404)", "Welcome"]) {
      expect(text).toContain(fact);
    }
    expect(seen[1].evidence).toEqual(seen[0].evidence);
  });

  it("start the user's command in place of a stale server, stop it, and survive a page that hangs", async () => {
    const sandbox = await container();
    const settings = { command: "node server.js fresh", port: 4321 };
    const { judge } = await looking(sandbox, { "server.js": SERVER }, settings);
    const listens = "(: </dev/tcp/127.0.0.1/4321) 2>/dev/null";
    await sandbox.exec(`node server.js stale & until ${listens}; do sleep 0.05; done`);
    const { result, text, images } = await judge();
    expect([result, sizeOf(images[1])]).toEqual(["pass", [390, 844]]);
    expect(text).toContain("Console errors:\n  - fresh\n");
    expect(text).toContain("no viewport meta tag");
    expect((await sandbox.exec(listens)).exitCode).toBe(1);

    const hanging = await looking(sandbox, {}, { ...settings, pages: ["hangs"], pageSeconds: 1 });
    expect((await hanging.judge()).findings).toEqual([expect.stringContaining("/hangs was not ready within 1 s")]);
    const failing = await looking(sandbox, {}, { command: "echo no database on $PORT >&2; exit 3" });
    expect(await failing.judge()).toMatchObject({
      result: "rework",
      findings: [expect.stringContaining("ended with exit code 3. It printed:\nno database on $PORT")],
    });
    await sandbox.close();
    await expect(judge()).rejects.toThrow(InfrastructureError);
  });
});

describe.each([
  ["bubblewrap", openBubblewrap],
  ["host", openHost],
] as const)("screenshots in the %s sandbox", (kind, open) => {
  needs(kind);
  needs("chromium");

  it("unfold a page that scrolls in a pane, and give the phone the spare segments", async () => {
    const pane = '<main style="position:fixed;inset:0;overflow:auto"><div style="height:1500px;background:#00f">';
    const { judge } = await looking(await open({ network: false }), { "index.html": page(pane) });
    const { findings, images } = await judge({ visual: null });
    expect(findings).toEqual([]);
    expect(images.slice(2).map(sizeOf).join(" ")).toBe("1440,1280 1440,220 390,1280 390,220");
    expect(leftEdgeOf(images[3])).toEqual(Array(220).fill(0x0000ff));
  });
});
