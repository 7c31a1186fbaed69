import { once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { dump } from "js-yaml";
import { expect, onTestFinished } from "vitest";
import { select } from "../../codegen/output/select.js";
import { readCrds } from "../../codegen/read/crds.js";
import { InputError, type Notify } from "../../src/base/input-error.js";

/** A temporary folder that lasts for one test. */
export function folder(files: Record<string, string | Buffer> = {}, parent = tmpdir()) {
  mkdirSync(parent, { recursive: true });
  const root = realpathSync(mkdtempSync(join(parent, "crdkit-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));

  const path = (name = "") => join(root, name);
  const read = (name: string) => readFileSync(path(name), "utf8");
  const write = (name: string, content: string | Buffer) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
    return path(name);
  };
  /** The text of every file under a subfolder. */
  const snapshot = (name = "") =>
    Object.fromEntries(
      readdirSync(path(name), { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => join(entry.parentPath, entry.name))
        .map((file) => [relative(path(name), file), readFileSync(file, "utf8")]),
    );
  for (const [name, content] of Object.entries(files)) write(name, content);
  return { path, read, write, snapshot };
}

export function object(properties: object, rest: object = {}) {
  return { type: "object", properties, ...rest };
}

export function version(name: string, schema: object, rest: object = {}) {
  return { name, schema: { openAPIV3Schema: schema }, served: true, storage: name === "v1", ...rest };
}

const sized = object({ spec: object({ size: { type: "integer" } }) });

export function crd({
  kind = "Widget",
  group = "example.com",
  schema = sized as object,
  ...spec
}: any = {}): any {
  const plural = `${kind.toLowerCase()}s`;
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, names: { kind, plural }, scope: "Namespaced", versions: [version("v1", schema)], ...spec },
  };
}

export function yaml(...documents: unknown[]) {
  return documents.map((document) => dump(document, { noRefs: true })).join("---\n");
}

/** A Widget CRD whose `spec` has this schema, which is given as YAML. */
export function crdWithSpec(schema: string) {
  return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: widgets.example.com }
spec:
  group: example.com
  names: { kind: Widget, plural: widgets }
  scope: Namespaced
  versions:
    - name: v1
      served: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
${schema.replace(/^/gm, " ".repeat(14))}
`;
}

/** Every served version of the CRDs in some sources. */
export async function readDefinitions(sources: string[], notify?: Notify) {
  return select(await readCrds(sources, notify));
}

/** The number of the last line that has `fragment`. */
export function lineOf(text: string, fragment: string) {
  expect(text).toContain(fragment);
  return text.slice(0, text.lastIndexOf(fragment)).split("\n").length;
}

/** The InputError that something fails with. */
export async function refusal(attempt: Promise<unknown> | (() => unknown)): Promise<InputError> {
  const settled = typeof attempt === "function" ? Promise.resolve().then(attempt) : attempt;
  const error = await settled.then(
    () => "it was accepted",
    (error) => error,
  );
  expect(error).toBeInstanceOf(InputError);
  return error;
}

/** Collects notices as `file:line: message`. */
export function notices() {
  const lines: string[] = [];
  const notify = ({ file, line }: any, message: string) => lines.push(`${file}:${line ?? ""}: ${message}`);
  return { lines, notify };
}

/** An HTTP server on loopback that lasts for one test. Resolves to its URL. */
export async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
