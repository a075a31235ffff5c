import { createHash } from "node:crypto";
import { join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import type { Plugin } from "esbuild";
import { packagePath } from "../../lib/package-files.js";
import type { Reply } from "./pages.js";

const ICON =
  "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24' fill='none' stroke='#3b6fe0' stroke-width='3' stroke-linecap='round'><path d='M2 12h6c5 0 4-7 14-7M8 12c5 0 4 7 14 7'/></svg>";

/** The package ships the client as source and all else compiled, so what the client shares with Node is in `dist`. */
function sharedModules(client: string): Plugin {
  return {
    name: "shared-modules",
    setup(build) {
      if (import.meta.url.endsWith(".ts")) return;
      build.onResolve({ filter: /^\.\.\// }, ({ path, importer, resolveDir }) => {
        const target = join(resolveDir, path);
        if (!importer.startsWith(client + sep) || target.startsWith(client + sep)) return undefined;
        return { path: fileURLToPath(new URL(`../../${relative(packagePath(), target)}`, import.meta.url)) };
      });
    },
  };
}

async function bundleClient(): Promise<{ script: string; style: string }> {
  const { build } = await import("esbuild");
  const client = packagePath("reports", "dashboard", "client");
  const { outputFiles } = await build({
    entryPoints: [join(client, "main.tsx")],
    outdir: client,
    write: false,
    bundle: true,
    minify: true,
    format: "iife",
    target: "es2022",
    // Inside node_modules esbuild reads no tsconfig.
    tsconfigRaw: { compilerOptions: { jsx: "react-jsx", jsxImportSource: "preact" } },
    jsx: "automatic",
    jsxImportSource: "preact",
    legalComments: "none",
    logLevel: "silent",
    plugins: [sharedModules(client)],
  });
  const text = (ending: string) => outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? "";
  return { script: text(".js"), style: text(".css") };
}

/** Each reply is compressed alone, so that opening one page unpacks no other. */
function replyTable(replies: Record<string, Reply<unknown>>): string {
  const packed = Object.entries(replies).map(([key, reply]) => [
    key,
    gzipSync(JSON.stringify(reply)).toString("base64"),
  ]);
  const json = JSON.stringify(Object.fromEntries(packed)).replaceAll("<", "\\u003c");
  return `<script type="application/json" id="replies">${json}</script>`;
}

function hashOf(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

/**
 * The whole dashboard as one document, and its Content-Security-Policy.
 * With `embedded`, replies by `queryKey`, it needs no server and may fetch nothing at all.
 */
export async function dashboardHtml(
  embedded?: Record<string, Reply<unknown>>,
): Promise<{ html: string; policy: string }> {
  const { script, style } = await bundleClient();
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    "img-src data:",
    `connect-src ${embedded ? "'none'" : "'self'"}`,
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; ");
  const html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>harness-lab</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<style>${style}</style>
</head>
<body>
<noscript>The dashboard needs JavaScript.</noscript>
<div id="app"></div>
${embedded ? replyTable(embedded) : ""}
<script>${script}</script>
</body>
</html>
`;
  return { html, policy };
}
