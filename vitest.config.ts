import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^crdkit$/, replacement: source("src/index.ts") },
      { find: "crdkit/codegen", replacement: source("cli/index.ts") },
      { find: /^crdkit\/crd$/, replacement: source("src/define/index.ts") },
      { find: "crdkit/crd/k8s", replacement: source("src/define/k8s.ts") },
      { find: "crdkit/generated-v1", replacement: source("src/generated-v1.ts") },
      { find: /^crdkit\/k8s$/, replacement: source("generated/k8s/index.ts") },
      { find: /^crdkit\/k8s\/(.*)$/, replacement: source("generated/k8s/$1.ts") },
      { find: "crdkit/testing", replacement: source("src/testing/index.ts") },
    ],
  },
  test: {
    // Loading the compilers and crdkit anew for each file would cost more than the tests do.
    isolate: false,
    unstubEnvs: true,
    // Much of the time is spent waiting for servers.
    maxWorkers: 4,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 25 } },
    projects: [
      {
        extends: true,
        test: { name: "unit", include: ["test/**/*.test.ts"], exclude: ["**/*.cluster.test.ts"] },
      },
      {
        extends: true,
        test: {
          name: "cluster",
          include: ["test/**/*.cluster.test.ts"],
          globalSetup: "test/support/global-setup.ts",
        },
      },
    ],
  },
});
