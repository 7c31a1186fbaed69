// Lets `npm start`, `npm test` and `npm run gen` work on a bare clone.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";

const root = join(import.meta.dirname, "..");

if (!existsSync(join(root, "node_modules/.package-lock.json"))) {
  process.stderr.write("Installing dependencies…\n");
  const { status } = spawnSync("npm ci --include=dev --ignore-scripts", {
    cwd: root,
    shell: true,
    stdio: ["ignore", process.stderr, process.stderr],
  });
  process.exitCode = status ?? 1;
}
