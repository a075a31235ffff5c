import { describe, expect, it } from "vitest";
import { imageWithBrowser } from "../../../harness/browser/layer.js";
import { connectDocker } from "../../../harness/sandboxes/docker/engine.js";
import { browserImage, findImage } from "../../../harness/sandboxes/docker/images.js";
import type { ChatRequest } from "../../support/endpoint.js";
import { needs, TEST_IMAGE } from "../../support/services.js";
import { ownSandbox } from "../sandboxes/sandboxes.js";
import { allText, byRole, lastText, openStudio, roleOf, shell } from "./studio.js";
import { ALL_DONE, review, task } from "./team.js";

const imagesIn = ({ messages }: ChatRequest): number =>
  messages.flatMap(({ content }) => (Array.isArray(content) ? content : [])).filter(({ type }) => type === "image_url")
    .length;

describe("in a browser", () => {
  needs("browser");

  it("fails a page that overflows on a phone, has it repaired, and passes it", async ({ signal }) => {
    const base = (await findImage(await connectDocker(), browserImage().name)) ?? TEST_IMAGE;
    const image = await imageWithBrowser(base, { signal, onProgress() {} });
    const page = `<!doctype html><meta name="viewport" content="width=device-width"><body style="margin:0">
      <h1 style="width:900px">Bakery</h1><p>Bread, every day.</p>`;
    const worker = (request: ChatRequest) => {
      if (request.messages.at(-1)?.role === "tool") return { text: "Done: it fits every screen." };
      const told = lastText(request).includes("Horizontal overflow");
      return shell(told ? "sed -i s/width:900px/max-width:900px/ index.html" : `echo '${page}' > index.html`);
    };
    const reviewer = (request: ChatRequest) => {
      const phone = /At 390 px wide.*/.exec(lastText(request))?.[0];
      if (!phone || imagesIn(request) < 2) return review(request, "BLOCKED", "Nothing shows the page on a phone.");
      return review(request, phone.includes("No horizontal overflow") ? "PASS" : "FAIL", phone);
    };
    const architect = [task(1, { visual: true, criteria: ["The page fits a phone's width."] }), ALL_DONE];
    const studio = await openStudio(byRole({ architect, worker, reviewer }), {
      harness: { extends: "team" },
      prompt: "A bakery's site.",
      sandbox: await ownSandbox("docker", { image }),
    });
    expect(await studio.run()).toMatchObject({ ending: "done" });
    const verdicts = studio.facts.flatMap((fact) => (fact.kind === "judged" ? [fact.attempt.judgements.at(-1)] : []));
    expect(verdicts).toMatchObject([
      { check: "reviewer", result: "rework", findings: [expect.stringContaining("Horizontal overflow: 510 px")] },
      { check: "reviewer", result: "pass" },
    ]);
    expect(studio.commits).toMatchObject([{ item: { id: "T1", revision: 1 }, attempts: 2, files: ["index.html"] }]);
    expect(studio.requestsOf("architect").map((request) => imagesIn(request) >= 2)).toEqual([false, true]);
    expect(studio.requestsOf("worker").map(imagesIn)).toEqual([0, 0, 0, 0]);
  });
});

describe("over 200 tasks", () => {
  needs("docker");
  const [TASKS, WINDOW, REQUEST] = [200, 16_000, "Build the catalogue."];

  /** Each role's largest request in characters, over tasks 20 to 50 and over the last 30. */
  async function sizesOver(memory: object, contextWindow?: number) {
    const sizes: { role: string; round: number; size: number }[] = [];
    let round = 0;
    const script = byRole({
      architect(_, turn) {
        round = turn + 1;
        const title = `Add page ${round} of the catalogue, with its heading and its prices`;
        return turn < TASKS ? task(round, { title }) : ALL_DONE;
      },
      worker: (_, turn) =>
        turn % 2 === 0 ? shell(`seq ${round} ${round + 9} > page-${round}.txt`) : { text: `Done: page ${round}.` },
      reviewer: (request) => review(request, "PASS", "Seen in the diff.", { advice: `Link page ${round}.` }),
      // A model that would let its summary grow with the run.
      summary: () => ({ text: "Another page was added. ".repeat(round * 10) }),
    });
    const sandbox = await ownSandbox("docker");
    // Enough long names to fill the architect's view of the tree from the start.
    await sandbox.exec("for n in $(seq 40); do echo $n > $(printf product-%0200d.txt $n); done");
    const workflow = { agenda: { rounds: TASKS + 1 }, checks: { screenshots: false }, memory };
    const studio = await openStudio(
      async (request, call) => {
        const reply = await script(request, call);
        sizes.push({ role: roleOf(request), round, size: JSON.stringify(request.messages).length });
        return reply;
      },
      { sandbox, contextWindow, prompt: REQUEST, harness: { extends: "team", limits: { steps: null }, workflow } },
    );
    expect(await studio.run()).toMatchObject({ ending: "done" });
    expect(studio.commits.map(({ files }) => files)).toEqual(
      Array.from({ length: TASKS }, (_, n) => [`page-${n + 1}.txt`]),
    );
    const largest = (role: string, from: number, to: number) =>
      Math.max(
        ...sizes.filter((one) => one.role === role && one.round >= from && one.round <= to).map(({ size }) => size),
      );
    const roles = [...new Set(sizes.map(({ role }) => role))];
    const rows = roles.map((role) => ({ role, early: largest(role, 20, 50), late: largest(role, TASKS - 29, TASKS) }));
    return { rows, studio };
  }

  it("keeps every role's prompt bounded, also when they share a history in a small window", async ({ annotate }) => {
    // Side by side, as each mostly waits for its container.
    const [apart, sharing] = await Promise.all([sizesOver({}), sizesOver({ history: true }, WINDOW)]);
    await annotate(JSON.stringify({ apart: apart.rows, sharing: sharing.rows }));
    expect(apart.rows.map(({ role }) => role)).toEqual(["architect", "worker", "reviewer"]);
    expect(sharing.rows.map(({ role }) => role)).toEqual(["architect", "worker", "reviewer", "summary"]);
    for (const { role, early, late } of [...apart.rows, ...sharing.rows]) {
      expect(late, role).toBeLessThan(early * 1.05);
      expect(late / 4, role).toBeLessThan(WINDOW);
    }
    for (const { studio } of [apart, sharing]) {
      const last = allText(studio.requestsOf("architect").at(-1) as ChatRequest);
      expect(last).toContain("ledger: 200 accepted.");
      expect(last).toContain(REQUEST);
    }
  });
});
