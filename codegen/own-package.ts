import { createRequire } from "node:module";
import { dirname } from "node:path";

const require = createRequire(import.meta.url);

/** The folder of the crdkit that is running: a checkout, or an installed package. */
export const packageRoot = dirname(require.resolve("crdkit/package.json"));

export const packageJson = require("crdkit/package.json") as {
  readonly version: string;
  readonly files: readonly string[];
  readonly engines: object;
  readonly dependencies: Readonly<Record<string, string>>;
  readonly devDependencies: Readonly<Record<string, string>>;
};

export const { version } = packageJson;
