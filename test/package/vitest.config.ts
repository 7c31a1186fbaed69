import { defineConfig } from "vitest/config";

// `npm run test:package`: proofs that install the package outside the checkout, and so take minutes.
export default defineConfig({
  test: {
    include: ["test/package/*.proof.ts"],
    globalSetup: "test/package/setup.ts",
    fileParallelism: false,
    testTimeout: 900_000,
    hookTimeout: 900_000,
    expect: { poll: { timeout: 180_000, interval: 200 } },
  },
});
