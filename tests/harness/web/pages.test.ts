import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { guardedLookup, isAllowed, isPublicAddress } from "../../../harness/web/addresses.js";
import { allowSchema } from "../../../harness/web/allow.js";
import type { WebRules } from "../../../harness/web/download.js";
import { pageOf, readPage } from "../../../harness/web/page.js";
import { asksForResearch, urlsIn } from "../../../harness/web/requests.js";
import { redirect, serve, startSite } from "./site.js";

/** Every name leads to the test's own server. */
const resolve = async () => [{ address: "127.0.0.1", family: 4 }];
const read = (url: string, rules: Partial<WebRules> = {}, signal = new AbortController().signal) =>
  readPage(new URL(url), { allow: [], bytes: 100_000, timeoutSeconds: 60, redirects: 3, resolve, ...rules }, signal);
const unread = (why: string) => ({ kind: "unread", why: expect.stringContaining(why) });
const hello = serve("text/plain", "hello");

describe("addresses, with no connection made", () => {
  it("are public only if the internet routes them", () => {
    const closed = `0.0.0.0 0.1.2.3 10.1.2.3 100.64.0.1 127.8.9.1 169.254.1.1 172.16.0.1 172.31.255.255 192.0.0.8 192.0.2.1
      192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::ffff:127.0.0.1 ::ffff:a00:1 ::10.0.0.1 ::7f00:1
      64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1 fc00::1 fd12::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1
      4000::1 0x8.8.8.8 134744072 name`;
    const open = "8.8.8.8 172.15.255.255 172.32.0.0 100.128.0.0 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808";
    expect(closed.split(/\s+/).filter(isPublicAddress)).toEqual([]);
    expect(open.split(" ").filter((address) => !isPublicAddress(address))).toEqual([]);
  });

  it("reach the socket only if every answer is public", async () => {
    const look = (addresses: string[], all: boolean) =>
      new Promise((done) => {
        const answers = async () => addresses.map((address) => ({ address, family: 4 }));
        const lookup = guardedLookup(new URL("http://site.test"), [], answers);
        lookup("site.test", { all }, (error, found) => done(error?.message ?? found));
      });
    expect(await look(["8.8.8.8"], false)).toBe("8.8.8.8");
    expect(await look(["8.8.8.8"], true)).toEqual([{ address: "8.8.8.8", family: 4 }]);
    expect(await look(["8.8.8.8", "10.0.0.1"], true)).toContain("not public");
    expect(await look([], true)).toContain("no address");
  });

  it("are allowed by whole host, and by port where one is given", () => {
    const allow = allowSchema.parse(["Wiki.test", "docs.test:80", "[::1]:9"]);
    const allowed = (url: string) => isAllowed(new URL(url), allow);
    const yes = ["https://wiki.test.:7", "http://docs.test", "http://[0::1]:9"];
    const no = ["http://a.wiki.test", "http://wiki.test@other.test", "https://docs.test", "http://[::1]"];
    expect([...yes, ...no].filter(allowed)).toEqual(yes);
    for (const entry of ["http://wiki.test", "*.test", "10.0.0.0/8", "::1", "", "a:99999"])
      expect(allowSchema.safeParse([entry]).success, entry).toBe(false);
  });
});

describe("reading a page", () => {
  it("does not connect to a loopback server, however its address is written, unless that is allowed", async () => {
    const { port, seen } = await startSite({ "/": hello });
    for (const host of ["127.0.0.1", "127.1", "2130706433", "0x7f.1", "0177.0.0.1", "[::ffff:127.0.0.1]", "site.test"])
      expect(await read(`http://${host}:${port}/`), host).toEqual(unread("not public"));
    expect(await read(`https://site.test:${port}/`)).toEqual(unread("not public"));
    expect(seen.connections).toBe(0);
    expect(await read(`http://site.test:${port}/`, { allow: ["site.test"] })).toMatchObject({ text: "hello" });
    expect(await read(`http://127.1:${port}/`, { allow: "all" })).toMatchObject({ text: "hello" });
  });

  it("checks each redirect, and follows only so many", async () => {
    const inner = await startSite({ "/": hello });
    const { url, host, seen } = await startSite({
      "/number": redirect(inner.url),
      "/name": redirect(`http://inner.test:${inner.port}`),
      "/ftp": redirect(`ftp://${inner.host}/`),
      "/loop": redirect("/loop"),
      "/bad": redirect("http://"),
    });
    const allow = [host];
    expect(await read(`${url}/loop`, { allow })).toEqual(unread("more than 3 times"));
    expect(seen.requests).toHaveLength(4);
    expect(await read(`${url}/number`, { allow })).toEqual(unread("after a redirect, its address is not public"));
    expect(await read(`${url}/name`, { allow })).toEqual(unread("not public"));
    expect(await read(`${url}/ftp`, { allow: "all" })).toEqual(unread("not an http"));
    expect(await read(`${url}/bad`, { allow })).toEqual(unread("ERR_INVALID_URL"));
    expect(inner.seen.connections).toBe(0);
  });

  it("sends no credentials and no cookies", async () => {
    const { host, url, seen } = await startSite({ "/": redirect("/b", { "set-cookie": "a=1" }), "/b": hello });
    expect(await read(`http://me:secret@${host}/`, { allow: [host] })).toMatchObject({ url: `${url}/b` });
    expect(seen.requests.map(({ headers }) => headers.authorization ?? headers.cookie ?? null)).toEqual([null, null]);
  });

  it("decompresses, and stops at its cap on bytes or time", async () => {
    const packed = (encoding: string, body: Buffer) => serve("text/plain", body, { "content-encoding": encoding });
    const { url } = await startSite({
      "/gzip": packed("gzip", gzipSync("hello")),
      "/br": packed("br", brotliCompressSync("hello")),
      "/deflate": packed("deflate", deflateSync("hello")),
      "/broken": packed("gzip", Buffer.from("hello")),
      "/bomb": packed("gzip", gzipSync("é".repeat(1_000_000))),
      "/endless": (response) => response.writeHead(200).write("a".repeat(5000)),
      "/pdf": (response) => response.writeHead(200, { "content-type": "application/pdf" }).write("never ends"),
    });
    const get = (path: string, rules = {}, signal?: AbortSignal) =>
      read(url + path, { allow: "all", ...rules }, signal);
    for (const path of ["/gzip", "/br", "/deflate"])
      expect(await get(path)).toMatchObject({ text: "hello", cut: false });
    expect(await get("/broken")).toEqual(unread("Z_DATA_ERROR"));
    expect(await get("/bomb", { bytes: 1001 })).toMatchObject({ text: "é".repeat(500), cut: true });
    expect(await get("/endless", { bytes: 1000 })).toMatchObject({ cut: true });
    expect(await get("/endless", { timeoutSeconds: 0.05 })).toEqual(unread("more than 0.05 s"));
    expect(await get("/pdf")).toEqual(unread("binary (application/pdf)"));
    await expect(get("/endless", {}, AbortSignal.abort(new Error("Stop.")))).rejects.toThrow("Stop.");
  });
});

describe("a page's text", () => {
  const page = (type: string, body: string | Buffer) =>
    pageOf({ kind: "body", url: "", type, bytes: Buffer.from(body), cut: false });

  it("is the title and the main content, with code and tables kept readable", () => {
    const html = `<title>A &amp; B</title><body><nav>Menu</nav><p>Advert</p><main><h1>Use</h1><script>x()</script>
      <p hidden>Unseen</p><ul><li>One <a href="/x">link</a><li>Two</ul><pre>if a:\n  b\u001b\u{e0041}</pre>
      <table><tr><th>Key<th>Value<tr><td colspan="999999999">n<td>1</table></main>`;
    const text = "A & B\n\nUse\n\n- One link\n- Two\n\nif a:\n  b\n\nKey | Value |\nn | 1 |";
    expect(page("text/html", html)).toMatchObject({ text });
    expect(page("", "<!DOCTYPE html><p>No <b>main</b>")).toMatchObject({ text: "No main" });
    expect(page("text/html", "<title>App</title><div id=root></div>")).toEqual(unread("no text"));
    expect(page("text/html", `Top${"<div>".repeat(3000)}`)).toMatchObject({ text: expect.stringMatching(/^Top/) });
  });

  it.each([
    ["text/plain; charset=Shift_JIS", Buffer.from("93fa967b", "hex"), "日本"],
    ["text/html", Buffer.from('<meta charset="windows-1251">\xe4\xe0', "latin1"), "да"],
    ["text/plain; charset=latin1", Buffer.from("\ufeffé", "utf16le"), "é"],
    ["text/plain; charset=iso-8859-1", Buffer.from("\x93caf\xe9\x94", "latin1"), "“café”"],
    ["text/plain; charset=nonsense", Buffer.from("é"), "é"],
  ])("is decoded from %s", (type, body, text) => expect(page(type, body)).toMatchObject({ text }));

  it("is not read in an encoding that it does not declare", () => {
    expect(page("text/plain", Buffer.from("caf\xe9", "latin1"))).toEqual(unread("not valid UTF-8 text"));
  });

  it("is not made from binary data that claims to be text", () => {
    for (const body of [gzipSync("hello"), "%PDF-1.7\n"]) expect(page("text/plain", body)).toEqual(unread("binary"));
  });
});

describe("a prompt", () => {
  it("gives its addresses without the punctuation around them", () => {
    const prompt = `See http://a.test/x. (Or https://b.test/Set_(maths)), [http://c.test](http://d.test/?q=1), <http://e.test>,
      **http://f.test**, 'http://g.test' and not ftp://h.test, http:// or https://i.test/{id}.`;
    expect(urlsIn(prompt).map(({ href }) => href.replace(/^https?:../, ""))).toEqual(
      "a.test/x b.test/Set_(maths) c.test/ d.test/?q=1 e.test/ f.test/ g.test/".split(" "),
    );
  });

  it("asks for research when it says to do some, and not when it mentions or forbids it", () => {
    const asking = [
      ...["Research TOML parsers, then pick one.", "1. **Research** the format", "First, do some quick research."],
      ...["Please search the web for the spec", "Look the limits up online.", "Start by researching the API"],
      "Do not guess; use web search.",
      "# Task\rResearch the format",
    ];
    const others = [
      ...["Build a site for a research lab.", "Research papers are in data/.", "Do not do any web research."],
      ...["Don't search the web", "Add a search box.", "Look up the user by id.", "Check the web server's log."],
      ...["Create research.md", "Add Google sign-in", "Do not research this"],
    ];
    expect([...asking, ...others].filter(asksForResearch)).toEqual(asking);
  });
});
