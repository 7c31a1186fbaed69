/* eslint-disable @typescript-eslint/no-require-imports */
import { createRequire } from "node:module";
import type * as Cel from "@bufbuild/cel";
import type * as CelExtensions from "@bufbuild/cel/ext";
import type * as Croner from "croner";
import type * as Re2 from "re2js";
import type * as Zod from "zod";

/**
 * Loads a package on first use, and synchronously, because validation and defining a handler are. A bundler sees the literal
 * `require` and inlines the package; in a plain ES module that call throws, and Node resolves the name.
 */
function onFirstUse<T>(name: string, bundled: () => unknown): () => T {
  let library: T | undefined;
  const load = (): unknown => {
    try {
      return bundled();
    } catch {
      return createRequire(import.meta.url)(name);
    }
  };
  return () => (library ??= load() as T);
}

export const zod = onFirstUse<typeof Zod>("zod", () => require("zod"));
export const croner = onFirstUse<typeof Croner>("croner", () => require("croner"));
export const re2 = onFirstUse<typeof Re2>("re2js", () => require("re2js"));
export const cel = onFirstUse<typeof Cel>("@bufbuild/cel", () => require("@bufbuild/cel"));
export const celExtensions = onFirstUse<typeof CelExtensions>("@bufbuild/cel/ext", () =>
  require("@bufbuild/cel/ext"),
);
