import { createRequire } from "node:module";

/** The version of crdkit that is running. */
export const { version } = createRequire(import.meta.url)("crdkit/package.json") as { version: string };
