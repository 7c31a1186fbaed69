import { inspect } from "node:util";
import { pino } from "pino";
import { beforeAll, expect, it } from "vitest";
import {
  ApiError,
  ConflictError,
  ForbiddenError,
  InvalidError,
  NotFoundError,
} from "../../src/client/errors.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { ConfigMap, kindOf, Secret, throughProxy, widgetCrd } from "./fixtures.js";

const Widget = kindOf("errors.client.test/v1", "Widget", "widgets");
const Pod = kindOf("v1", "Pod", "pods");
const { client } = cluster;
const secret = "hunter2hunter2!";
const encoded = Buffer.from(secret).toString("base64");

describeCluster("errors", () => {
  let metadata: { name: string; namespace: string };
  const podSpec = (value: string) => ({
    containers: [{ name: "a", image: "a", env: [{ name: "A", value }] }],
  });

  beforeAll(async () => {
    metadata = { name: "a", namespace: await cluster.newNamespace() };
    await cluster.installCrds(widgetCrd("errors.client.test"));
    await client.create(Secret, { metadata, data: { key: encoded } });
    await client.create(Widget, { metadata, spec: { note: secret } });
    await client.create(Pod, { metadata, spec: podSpec(secret) });
  });

  const status = () => `/apis/errors.client.test/v1/namespaces/${metadata.namespace}/widgets/a/status`;

  it.each([
    ["an unknown field", () => client.patch(Secret, metadata, { typo: 1 }), 'unknown field "typo"'],
    ["an unknown field of a custom object", () => client.patch(Widget, metadata, { typo: 1 }), "typo"],
    [
      "an undecodable value",
      () => client.patch(Secret, metadata, { metadata: { annotations: { a: 1 } } }),
      "annotations",
    ],
    [
      "a bad format",
      () => cluster.request("PATCH", status(), { status: { ca: secret } }),
      "must be of type byte",
    ],
    [
      "a bad label",
      () => client.patch(Secret, metadata, { metadata: { labels: { a: secret } } }),
      "metadata.labels",
    ],
    ["a wrong type in apply", () => client.apply(Secret, { metadata, data: secret }), "expected map"],
    [
      "several wrong types in apply",
      () => client.apply(Widget, { metadata, spec: { size: secret, note: [secret] } }),
      ".spec.",
    ],
    [
      "a bad time",
      () => client.patch(Secret, metadata, { metadata: { deletionTimestamp: secret } }),
      "parsing time",
    ],
    [
      "an immutable Pod",
      () => client.patch(Pod, metadata, { spec: podSpec("other") }),
      "may not change fields",
    ],
    ["a missing kind", () => cluster.request("PUT", status(), { spec: { note: secret } }), "is missing"],
  ])("for %s give the reason and none of the data, however they are logged", async (_, call, reason) => {
    const error = await call().catch((error: unknown) => error);
    expect(error).toBeInstanceOf(ApiError);
    expect(error.message).toContain(reason);
    let logged = inspect(error, { depth: null, showHidden: true }) + JSON.stringify(error);
    pino({}, { write: (line) => (logged += line) }).error({ err: error });
    expect(logged).not.toContain(secret);
    expect(logged).not.toContain(encoded);
  });

  it("name the verb, resource, object, code and reason, and carry the server's Status", async () => {
    const error = await client.create(Secret, { metadata }).catch((error) => error);
    expect(error).toBeInstanceOf(ConflictError);
    expect(error.message).toBe(
      `create secrets in ${metadata.namespace}: 409 AlreadyExists: secrets "a" already exists`,
    );
    expect(error.status).toMatchObject({ kind: "Status", code: 409, details: { name: "a" } });
  });

  it("list the causes of a 422", async () => {
    const error = await client.patch(Widget, metadata, { spec: { size: "big" } }).catch((error) => error);
    expect(error).toBeInstanceOf(InvalidError);
    expect(error.causes).toMatchObject([{ field: "spec.size", reason: "FieldValueTypeInvalid" }]);
  });

  it("have the same classes when the reply is plain text", async () => {
    await expect(client.list(kindOf("absent.client.test/v1", "A", "as"))).rejects.toThrow(NotFoundError);
  });

  it("say which right is missing", async () => {
    const { client } = await throughProxy({ kubeConfig: await cluster.kubeConfigFor(metadata) });
    const error = await client.list(ConfigMap).catch((error) => error);
    expect(error).toBeInstanceOf(ForbiddenError);
    expect(error.message).toContain('cannot list resource "configmaps"');
  });
});
