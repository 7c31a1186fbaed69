import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { ClusterReader } from "../../codegen/read/cluster.js";
import { fetchSchema } from "../../src/client/openapi.js";
import { Transport } from "../../src/client/transport.js";
import { compareSchemas } from "../../src/schema/compare/index.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { crd, folder, object, readDefinitions, refusal, version, yaml } from "./support.js";

const group = "read.example.com";
const schema = object({
  spec: object({
    count: { type: "integer", default: 0 },
    port: { "x-kubernetes-int-or-string": true },
    template: {
      type: "object",
      "x-kubernetes-embedded-resource": true,
      "x-kubernetes-preserve-unknown-fields": true,
    },
  }),
});
const versions = [version("v1", schema, { subresources: { status: {} } }), version("v2", schema)];
const sprockets = crd({ group, kind: "Sprocket", versions });
const twins = [group, `other.${group}`].map((group) => crd({ group, kind: "Twin" }));

describeCluster("reading a cluster", () => {
  const transport = new Transport({ kubeConfig: cluster.kubeConfig });
  const read = async (...names: string[]) => {
    const reader = new ClusterReader(transport);
    return (await Promise.all(names.map((name) => reader.definitions(name)))).flat();
  };
  const fromFile = () => readDefinitions([folder().write("crd.yaml", yaml(sprockets))]);
  const published = () => fetchSchema(transport, { apiVersion: `${group}/v1`, kind: "Sprocket" });
  afterAll(() => transport.close());
  beforeAll(async () => {
    await cluster.installCrds([sprockets, ...twins]);
    await vi.waitFor(() => read(`twins.other.${group}`, `twins.${group}`, "sprockets"), 60_000);
  });

  test("a CRD gives what its file gives", async () => {
    expect((await read(`sprockets.${group}`)).reverse()).toEqual(await fromFile());
  });

  test("names are as for kubectl, and a built-in kind gives its preferred version", async () => {
    const definitions = await read(
      "deploy",
      "events",
      "hpa",
      "horizontalpodautoscalers.v1.autoscaling",
      "v1/Node",
    );
    expect(definitions).toMatchObject([
      {
        apiVersion: "apps/v1",
        kind: "Deployment",
        plural: "deployments",
        statusSubresource: true,
        builtIn: true,
      },
      { apiVersion: "v1", kind: "Event", statusSubresource: false, namespaced: true },
      { apiVersion: "autoscaling/v2" },
      { apiVersion: "autoscaling/v1" },
      { kind: "Node", namespaced: false },
    ]);
  });

  test("an unknown or ambiguous name is refused with the choices", async () => {
    expect((await refusal(read("deploymnts"))).reason).toContain("did you mean deployments?");
    expect((await refusal(read("Twin"))).reason).toContain(`twins.other.${group}`);
  });

  test("Go's own types are mapped, and its zero values are not defaults", async () => {
    const [pod, revision] = await read("pods", "controllerrevisions");
    const { spec, status } = pod.schema.properties;
    const { containers, initContainers } = spec.properties;
    const { name, ports, resources, livenessProbe } = containers.items.properties;
    expect(resources.properties.limits.additionalProperties.intOrString).toBe(true);
    expect(livenessProbe.properties.tcpSocket.properties.port.intOrString).toBe(true);
    expect(status.properties.startTime).toMatchObject({ type: "string", format: "date-time" });
    expect(revision.schema.properties.data.preserveUnknown).toBe(true);
    const { containerPort, protocol } = ports.items.properties;
    expect([spec, name, containerPort, protocol].map((node) => node.default)).toEqual([
      undefined,
      undefined,
      undefined,
      "TCP",
    ]);
    expect(initContainers.items).toBe(containers.items);
  });

  test("a type that contains itself is cut", async () => {
    const [{ schema }] = await read("crd");
    const { openAPIV3Schema } = schema.properties.spec.properties.versions.items.properties.schema.properties;
    expect(openAPIV3Schema.properties.not).toEqual({ type: "object", preserveUnknown: true });
  });

  test("the published schema of a CRD means what the CRD does", async () => {
    await expect.poll(published).toBeDefined();
    const [[definition], schema] = [await fromFile(), await published()];
    expect([
      ...compareSchemas(definition.schema, schema),
      ...compareSchemas(schema, definition.schema),
    ]).toEqual([]);
  });

  test("a kind that is not served has no schema", async () => {
    expect(
      await fetchSchema(transport, { apiVersion: "absent.example.com/v1", kind: "Pod" }),
    ).toBeUndefined();
    expect(await fetchSchema(transport, { apiVersion: "batch/v1", kind: "Sprocket" })).toBeUndefined();
  });

  test("a user who may not read CRDs gets them from OpenAPI", async () => {
    await expect.poll(published).toBeDefined();
    const kubeConfig = await cluster.kubeConfigFor({
      name: "nobody",
      namespace: await cluster.newNamespace(),
    });
    const limited = new Transport({ kubeConfig });
    const [definition] = await new ClusterReader(limited)
      .definitions(`sprockets.v1.${group}`)
      .finally(() => limited.close());
    expect(definition.builtIn).toBeUndefined();
    expect(definition.schema.properties.spec.properties.count).toEqual({ type: "integer", default: 0 });
  });
});
