import { onTestFinished } from "vitest";
import { Client } from "../../src/client/client.js";
import { Transport, type TransportOptions } from "../../src/client/transport.js";
import { startFaultProxy } from "../../src/testing/proxy/fault-proxy.js";
import { cluster } from "../support/cluster.js";

/** As much of a generated class as the client needs. */
export function kindOf(apiVersion: string, kind: string, plural: string, more: object = {}): any {
  const descriptor = { apiVersion, kind, plural, namespaced: true, schema: { type: "object" }, ...more };
  return class {
    static "~descriptor" = descriptor;
    constructor(input: object) {
      Object.assign(this, { apiVersion, kind }, input);
    }
  };
}

export const ConfigMap = kindOf("v1", "ConfigMap", "configmaps");
export const Secret = kindOf("v1", "Secret", "secrets");

export const widgetSchema = {
  type: "object",
  properties: {
    spec: { type: "object", properties: { size: { type: "integer" }, note: { type: "string" } } },
    status: {
      type: "object",
      properties: {
        count: { type: "integer" },
        phase: { type: "string" },
        ca: { type: "string", format: "byte" },
      },
    },
  },
};

export function widgetCrd(group: string, { status = true } = {}) {
  const version = { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: widgetSchema } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind: "Widget", plural: "widgets" },
      versions: [{ ...version, ...(status && { subresources: { status: {} } }) }],
    },
  };
}

/** A new namespace, and a client and a transport that reach it through a fault proxy. All end with the test. */
export async function throughProxy(options: TransportOptions = {}) {
  const namespace = await cluster.newNamespace();
  const proxy = await startFaultProxy(options.kubeConfig ?? cluster.kubeConfig);
  const transport = new Transport({ ...options, kubeConfig: proxy.kubeConfig });
  const client = new Client({ kubeConfig: proxy.kubeConfig });
  onTestFinished(async () => void (await Promise.all([transport.close(), client.close(), proxy.stop()])));
  const path = `/api/v1/namespaces/${namespace}/configmaps`;
  /** Creates a ConfigMap, past the proxy. */
  const seed = (name: string, metadata: object = {}) =>
    cluster.request("POST", path, { metadata: { name, ...metadata } });
  return { namespace, proxy, transport, client, path, seed };
}
