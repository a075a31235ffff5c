import { describe, expect, it } from "vitest";
import { z } from "zod";
import { columnsPage } from "./columns-page.js";
import { commandsPage } from "./commands-page.js";
import { configPage } from "./config-page.js";
import { harnessPage } from "./harness-page.js";
import { libraryPage } from "./library-page.js";
import { limitsPage } from "./limits-page.js";
import { keyRows } from "./schema-keys.js";

const PAGES = {
  commands: commandsPage,
  config: configPage,
  harness: harnessPage,
  columns: columnsPage,
  library: libraryPage,
  limits: limitsPage,
};

describe("docs/reference is what `npm run reference` writes", () => {
  it.each(Object.entries(PAGES))("%s.md", async (name, write) => {
    await expect(await write()).toMatchFileSnapshot(`../../docs/reference/${name}.md`);
  });

  it("and no page is written while a key has no description", () => {
    const schema = z.object({ outer: z.union([z.boolean(), z.object({ inner: z.number() })]).describe("Described") });
    expect(() => keyRows(schema)).toThrow("outer.inner has no description");
  });
});
