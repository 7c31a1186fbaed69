import { describe, expect, test } from "vitest";
import { manifests } from "../../cli/deploy/manifests.js";
import { crd, object } from "../read/support.js";
import { versionedKind } from "../webhooks/support.js";
import { ConfigMap, nothing, operatorOf, Secret, widget } from "./support.js";
import { environmentOf, helmProgram, objectsIn, ofKind, podOf, rightsIn, workspace } from "./tools.js";

const Widget = widget("example.com");
const boxes = versionedKind("example.com");
const handlers = [Widget.reconcile({ id: "r", owns: [ConfigMap] }, nothing)];
const everything = {
  name: "shop",
  coordination: "leader",
  handlers: [
    ...handlers,
    Widget.reconcile({ id: "s", reads: [Secret.where({ namespaces: ["vault"] })] }, nothing),
    Widget.onValidate({ id: "v", labels: { tier: "on" } }, nothing),
    ConfigMap.onMutate({ id: "m" }, nothing),
    ...boxes.conversions,
  ],
  permissions: [
    { apiGroup: "", resource: "pods", verbs: ["get"], names: ["{{ .Values }}"], namespaces: "own" },
  ],
};

function chartOf(options: object, crds: object[] = [], flags = {}) {
  const space = workspace();
  space.writeChart(operatorOf(options), crds, flags);
  const render = async (values = {}, release = "shop", namespace = "ops") =>
    objectsIn(await space.helm("template", release, "chart", "-n", namespace, ...space.values(values)));
  return { ...space, render };
}

/** Without what a release adds: its metadata, the namespace in cluster-wide names, and how its roles are split. */
function essence(objects: any[]) {
  const own = /^(helm.sh\/chart|app.kubernetes.io\/(instance|managed-by))$/;
  const text = JSON.stringify(objects, (key, value) => (own.test(key) ? undefined : value));
  const plain: any[] = JSON.parse(text.replaceAll('"shop.ops"', '"shop"'));
  delete ofKind(plain, "Deployment").metadata.annotations;
  const [container] = podOf(plain).containers;
  container.env = container.env.filter(({ name }: any) => name !== "CRDKIT_NAMESPACES");
  const others = plain.filter(({ kind }) => !kind.includes("Role"));
  return { rights: rightsIn(plain), ...Object.fromEntries(others.map((it) => [it.kind, it])) };
}

describe.skipIf(!helmProgram)("the chart", () => {
  test.each([
    ["one replica", { name: "shop", handlers }],
    ["webhooks", everything],
    ["its own namespaces", { ...everything, coordination: "sharded", namespaces: ["a", "ops"] }],
    ["globs", { ...everything, namespaces: ["team-*", "!team-x"] }],
  ])("of an operator with %s renders its plain manifests, also for other namespaces", async (_, options) => {
    const flags = { image: "registry.example.com:5000/shop:1.10@sha256:0a" };
    const { render } = chartOf(options, [], flags);
    // The one difference: a release that converts may see whether another release's Service exists.
    const services = { apiGroup: "", resource: "services", verbs: ["get"], namespaces: ["*"] };
    const added = "permissions" in options && { permissions: [...options.permissions, services] };
    const plain = (more = {}) =>
      manifests(operatorOf({ ...options, ...added, ...more }), { ...flags, namespace: "ops" });
    expect(essence(await render())).toEqual(essence(plain()));

    const namespaces = ["no", "123"];
    const narrowed = await render({ watchNamespaces: namespaces });
    expect(environmentOf(narrowed).CRDKIT_NAMESPACES).toBe("no,123");
    expect(essence(narrowed)).toEqual(essence(plain({ namespaces })));
  });

  test("passes a strict lint, and puts each value in its place", async () => {
    const { helm, values, render } = chartOf(everything, [boxes.crd]);
    const pod = {
      imagePullSecrets: [{ name: "pull" }],
      nodeSelector: { disk: "ssd" },
      affinity: { nodeAffinity: {} },
      tolerations: [{ operator: "Exists" }],
      topologySpreadConstraints: [{ maxSkew: 2 }],
      priorityClassName: "high",
    };
    const given = {
      ...pod,
      image: { repository: "example.com/x", tag: "2", pullPolicy: "Always" },
      replicaCount: 1,
      resources: { limits: { memory: "1Gi" } },
      env: [{ name: "A", value: "{{ b }}" }],
      envFrom: [{ secretRef: { name: "cloud" } }],
      volumes: [{ name: "extra", emptyDir: {} }],
      volumeMounts: [{ name: "extra", mountPath: "/extra" }],
      podLabels: { team: "a" },
      podAnnotations: { note: "b" },
      serviceAccount: { annotations: { role: "c" } },
      leaseName: "second",
      crds: { install: false },
      serviceMonitor: { enabled: true, interval: "1m", labels: { release: "prometheus" } },
    };
    for (const flags of [[], values({ ...given, certManager: { enabled: true } })]) {
      expect(await helm("lint", "--strict", "chart", ...flags)).toContain("0 chart(s) failed");
    }

    const objects = await render(given);
    const { replicas, template } = ofKind(objects, "Deployment").spec;
    expect(replicas).toBe(1);
    expect(template).toMatchObject({
      metadata: { labels: given.podLabels, annotations: given.podAnnotations },
      spec: { ...pod, volumes: [{ name: "tmp" }, ...given.volumes] },
    });
    expect(template.spec.containers[0]).toMatchObject({
      image: "example.com/x:2",
      imagePullPolicy: "Always",
      resources: given.resources,
      envFrom: given.envFrom,
      volumeMounts: [{ name: "tmp" }, ...given.volumeMounts],
    });
    expect(environmentOf(objects)).toMatchObject({ A: "{{ b }}", CRDKIT_LEASE_NAME: "second" });
    expect(ofKind(objects, "ServiceAccount").metadata).toMatchObject(given.serviceAccount);
    expect(objects.filter(({ kind }) => /Budget|Definition/.test(kind))).toEqual([]);

    const monitor = ofKind(objects, "ServiceMonitor");
    const metrics = objects.find(({ metadata }) => metadata.name === "shop-metrics");
    expect(monitor).toMatchObject({
      metadata: { labels: { release: "prometheus" } },
      spec: { endpoints: [{ port: metrics.spec.ports[0].name, interval: "1m" }] },
    });
    expect(metrics.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
    expect(template.metadata.labels).toMatchObject(metrics.spec.selector);
  });

  test("with cert-manager wires up the certificate, and takes away the rights to manage one", async () => {
    const objects = await chartOf(everything, [boxes.crd]).render({ certManager: { enabled: true } });
    const named = (kind: string, name: string) =>
      objects.find((it) => it.kind === kind && it.metadata.name === name);
    const { spec } = named("Certificate", "shop-webhooks");
    expect(spec.dnsNames).toEqual(["shop-webhooks.ops.svc"]);
    const ca = named("Certificate", named("Issuer", spec.issuerRef.name).spec.ca.secretName);
    expect(named("Issuer", ca.spec.issuerRef.name).spec).toEqual({ selfSigned: {} });

    const { volumes, containers } = podOf(objects);
    const { name } = volumes.find(({ secret }: any) => secret?.secretName === spec.secretName);
    const mountPath = environmentOf(objects).CRDKIT_WEBHOOK_CERT_DIR;
    expect(containers[0].volumeMounts).toContainEqual({ name, mountPath, readOnly: true });

    const callers = objects.filter(({ kind }) => /Configuration|Definition/.test(kind));
    expect(callers.map(({ metadata }) => metadata.annotations["cert-manager.io/inject-ca-from"])).toEqual(
      Array(3).fill("ops/shop-webhooks"),
    );
    expect(ofKind(objects, "CustomResourceDefinition").spec.conversion.webhook.clientConfig).toEqual({
      service: { name: "shop-webhooks", namespace: "ops", path: "/convert", port: 9443 },
    });
    const webhooks = { certificate: { certFile: "a", keyFile: "b" } };
    const plain = manifests(operatorOf({ ...everything, webhooks }), { namespace: "ops" });
    expect(essence(objects).rights).toEqual(rightsIn(plain));
  });

  test.each([
    [{ replicaCount: 2 }, "replicaCount"],
    [{ replicas: 1 }, "replicas"],
    [{ image: { tag: 1.1 } }, "tag"],
    [{ watchNamespaces: ["team-*"] }, "watchNamespaces"],
    [{ env: [{ name: "CRDKIT_NAMESPACES", value: "a" }] }, "env"],
  ])("of an operator without coordination refuses %j", async (values, culprit) => {
    await expect(chartOf({ handlers }).render(values)).rejects.toThrow(new RegExp(`schema[^]*${culprit}`));
  });

  test("gives no two releases the same object, or the same pods", async () => {
    const { render } = chartOf(everything);
    const long = "x".repeat(51);
    const places = [
      ["a", "ops"],
      ["a", "dev"],
      ["1.b", "ops"],
      [`${long}-1`, "ops"],
      [`${long}-2`, "ops"],
    ];
    const values = {
      watchNamespaces: ["ops", "vault"],
      serviceMonitor: { enabled: true },
      certManager: { enabled: true },
    };
    const objects = (
      await Promise.all(places.map(([name, namespace]) => render(values, name, namespace)))
    ).flat();
    const ids = objects.map(({ kind, metadata }) => [kind, metadata.namespace, metadata.name].join(" "));
    expect(ids).toEqual([...new Set(ids)]);
    for (const { kind, metadata, spec } of objects) {
      if (kind === "Service") expect(metadata.name).toMatch(/^[a-z][-a-z\d]{0,62}$/);
      if (spec?.selector)
        expect(JSON.stringify(spec.selector)).toContain(`"${metadata.labels["app.kubernetes.io/instance"]}"`);
    }
  });

  test("leaves a CRD's text as it is, and keeps the CRD on uninstall", async () => {
    const texts = [
      ...[
        '{{ fail "run" }}',
        "{{{{{ }} {{- x -}} {{/*",
        "a <no value> b",
        "a\n---\nb: {{\n\n  c",
        " lead\nx",
      ],
      ...["yes", "1e3", "", "# x", "\0\u0085\u2028é😀", "a\r\nb\t", "__CHART__", "last\n\n"],
    ];
    const properties = Object.fromEntries(
      texts.map((text) => [text, { enum: [text], type: "string", description: text }]),
    );
    const source = crd({ schema: object({ spec: object(properties) }, { description: "the end\n" }) });
    const note = "{{ .Release.Name }}";
    source.metadata.annotations = { note, "helm.sh/hook": "pre-upgrade" };
    const rendered = ofKind(await chartOf({ handlers }, [source]).render(), "CustomResourceDefinition");
    expect(rendered.spec).toEqual(source.spec);
    expect(rendered.metadata.annotations).toEqual({ note, "helm.sh/resource-policy": "keep" });
  });
});
