// Bundles the operator and all that it imports into dist/, which runs without node_modules.
import { rmSync } from "node:fs";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: ["src/main.ts"],
  outdir: "dist",
  outExtension: { ".js": ".mjs" },
  bundle: true,
  // What is imported on demand stays in a file of its own, and costs nothing until then.
  splitting: true,
  platform: "node",
  format: "esm",
  sourcemap: true,
  sourcesContent: false,
  banner: {
    // Bundled CommonJS packages need `require` for Node's own modules.
    js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);',
  },
});
