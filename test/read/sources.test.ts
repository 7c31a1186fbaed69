import { symlinkSync, truncateSync } from "node:fs";
import { createServer } from "node:https";
import { gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { withoutCredentials } from "../../codegen/read/sources.js";
import { chains, root } from "../client/authorities.js";
import { httpProxy, listen, proxiedHost } from "../client/loopback.js";
import { crd, folder, notices, object, readDefinitions, refusal, serve, yaml } from "./support.js";

const kindsIn = async (...sources: string[]) => (await readDefinitions(sources)).map(({ kind }) => kind);
const text = yaml(crd({ schema: object({}, { description: "Größe\nin µm 😀\n" }) }));

describe("a file reads the same however it was saved", () => {
  test.each([
    ["with a byte order mark", `\uFEFF${text}`],
    ["with CRLF", text.replaceAll("\n", "\r\n")],
    ["with CR", text.replaceAll("\n", "\r")],
    ["as UTF-16LE", Buffer.from(`\uFEFF${text}`, "utf16le")],
    ["as UTF-16BE", Buffer.from(`\uFEFF${text}`, "utf16le").swap16()],
    ["as UTF-16LE without a mark", Buffer.from(text, "utf16le")],
    ["concatenated with its mark", `# first\n\uFEFF---\n${text}`],
  ])("%s", async (_, content) => {
    const dir = folder({ "clean.yaml": text, "saved.txt": content });
    const [definition] = await readDefinitions([dir.path("saved.txt")]);
    expect(definition.schema.description).toBe("Größe\nin µm 😀\n");
    expect([definition]).toEqual(await readDefinitions([dir.path("clean.yaml")]));
  });
});

test.each([
  ["Latin-1", Buffer.from("a: 1\nb: Größe", "latin1"), "a.yaml:2: is not valid UTF-8"],
  ["gzip", gzipSync(text), "gzip"],
  ["no text", "\n", "is empty"],
  ["only comments", "# nothing\n", "has no CustomResourceDefinition"],
  ["a web page", "<!DOCTYPE html>\n<html></html>", "web page"],
])("a file of %s is refused with the cause", async (_, content, cause) => {
  expect((await refusal(kindsIn(folder().write("a.yaml", content)))).message).toContain(cause);
});

test("a file past the size limit is refused unread", async () => {
  const file = folder().write("a.yaml", text);
  truncateSync(file, 65 * 1024 * 1024);
  expect((await refusal(kindsIn(file))).reason).toContain("limit of 64 MB");
});

test("nothing readable is an error", async () => {
  const dir = folder({ "README.md": "# CRDs" });
  expect((await refusal(kindsIn(dir.path("absent.yaml")))).reason).toContain("no such file");
  expect((await refusal(kindsIn(dir.path("*.yaml")))).reason).toBe("matches no file");
  expect((await refusal(kindsIn(dir.path()))).reason).toContain("has no CustomResourceDefinition");
});

test("a folder gives the CRDs in it, at any depth, whatever else it holds", async () => {
  const deployment = { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "a" } };
  const dir = folder({
    "crds [old] ü/a.YAML": yaml(deployment, crd({ kind: "Bundled" })),
    "crds [old] ü/b.yml": yaml({ apiVersion: "v1", kind: "List", items: [crd({ kind: "Listed" })] }),
    "crds [old] ü/c/d.json": JSON.stringify(crd({ kind: "Json" })),
    "crds [old] ü/README.md": "kind: CustomResourceDefinition: [",
    "crds [old] ü/tsconfig.json": "{ // comment: [\n",
    "crds [old] ü/.hidden/e.yaml": yaml(crd({ kind: "Hidden" })),
    "elsewhere.yaml": yaml(crd({ kind: "Linked" })),
  });
  symlinkSync(dir.path("elsewhere.yaml"), dir.path("crds [old] ü/link.yaml"));
  symlinkSync(dir.path("crds [old] ü"), dir.path("crds [old] ü/loop"));
  expect(await kindsIn(dir.path("crds [old] ü"))).toEqual(["Bundled", "Listed", "Json", "Linked"]);
  expect(await kindsIn(dir.path("crds [old] ü/{c/*.json,*.yml}"))).toEqual(["Listed", "Json"]);
});

test("a broken CRD in a folder is an error, not skipped", async () => {
  const dir = folder({ "a.yaml": text, "b.yaml": `${text} broken: [` });
  expect((await refusal(kindsIn(dir.path()))).file).toBe(dir.path("b.yaml"));
});

test("what a shell adds to a glob is skipped with a notice", async () => {
  const dir = folder({ "a.yaml": text, "README.md": "a: b: [", "kustomization.yaml": "resources: [a.yaml]" });
  const { lines, notify } = notices();
  const sources = ["a.yaml", "README.md", "kustomization.yaml"].map(dir.path);
  expect(await readDefinitions(sources, notify)).toHaveLength(1);
  expect(lines).toEqual([
    expect.stringMatching(/README.md.*skipped/),
    expect.stringMatching(/kustom.*skipped/),
  ]);
});

describe("a URL", () => {
  test.each([
    ["https://h/crd?ref=v1", "https://h/crd?ref=v1"],
    ["https://h/crd?ref=v1&private_token=secret", "https://h/crd?ref=v1"],
    ["https://me:secret@h/crd?ref=v1", "https://h/crd?ref=v1"],
    ["https://h/crd?X-Amz-Date=1&X-Amz-Signature=secret", "https://h/crd"],
    ["https://me:sec#ret@h/crd?token=secret", "https://h/crd"],
  ])("%s is recorded and shown as %s", (given, shown) => {
    expect(withoutCredentials(given)).toBe(shown);
  });

  test("is followed through redirects", async () => {
    const url = await serve((request, response) =>
      request.url === "/crd" ? response.end(text) : response.writeHead(302, { location: "/crd" }).end(),
    );
    expect(await kindsIn(`${url}/latest`)).toEqual(["Widget"]);
  });

  test("is fetched through HTTPS_PROXY, from a server that SSL_CERT_FILE vouches for", async () => {
    const { port } = await listen(createServer(chains.loopback, (_, response) => response.end(text)));
    const url = `https://${proxiedHost}:${port}/crd`;
    const proxy = await httpProxy();
    vi.stubEnv("HTTPS_PROXY", proxy.url).stubEnv("NO_PROXY", "").stubEnv("no_proxy", "");
    expect((await refusal(kindsIn(url))).reason).toContain("unable to get local issuer certificate");
    vi.stubEnv("SSL_CERT_FILE", folder().write("ca", root.cert));
    expect([await kindsIn(url), proxy.used]).toEqual([["Widget"], ["CONNECT", "CONNECT"]]);
  });

  test("keeps its login from another server that it redirects to", async () => {
    const logins: unknown[] = [];
    const other = await serve(({ headers }, response) => {
      logins.push(headers.authorization);
      response.end(text);
    });
    const url = await serve(({ url, headers }, response) => {
      logins.push(headers.authorization);
      response.writeHead(302, { location: url === "/a" ? "/b" : other }).end();
    });
    await kindsIn(`${url.replace("//", "//a:b@")}/a`);
    expect(logins).toEqual(["Basic YTpi", "Basic YTpi", undefined]);
  });

  test("may be sent compressed, but not to beyond the size limit", async () => {
    const url = await serve(({ url }, response) =>
      response
        .writeHead(200, { "content-encoding": "gzip" })
        .end(gzipSync(url === "/crd" ? text : Buffer.alloc(65 * 1024 * 1024), { level: 1 })),
    );
    expect(await kindsIn(`${url}/crd`)).toEqual(["Widget"]);
    expect((await refusal(kindsIn(`${url}/huge`))).reason).toContain("limit of 64 MB");
  });

  test("that redirects in a circle is refused", async () => {
    const url = await serve((_, response) => response.writeHead(302, { location: "/" }).end());
    expect((await refusal(kindsIn(url))).reason).toContain("more than 20 redirects");
  });

  test("that fails gives the status, and keeps its credentials out of the message", async () => {
    let authorization;
    const url = await serve((request, response) => {
      authorization = request.headers.authorization;
      response.writeHead(404).end();
    });
    const error = await refusal(kindsIn(`${url.replace("//", "//me:secret@")}/crd?token=secret`));
    expect(error.message).toBe(`${url}/crd: cannot be read: the server answered 404 Not Found`);
    expect(authorization).toBe(`Basic ${btoa("me:secret")}`);
  });
});
