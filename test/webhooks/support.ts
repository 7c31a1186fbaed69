import { request } from "node:https";
import { Operator, type OperatorOptions } from "crdkit";
import { Resource } from "crdkit/generated-v1";
import { onTestFinished } from "vitest";
import { fromOpenApi } from "../../src/schema/from-openapi.js";
import { integer, object } from "../support/kinds.js";
import { recordLogs } from "../support/logs.js";

/** Starts an operator for the length of one test. */
export async function started(options: OperatorOptions) {
  const logs = recordLogs();
  const operator = new Operator({ logger: logs.logger, ...options });
  onTestFinished(() => operator.stop());
  await operator.start();
  return { operator, logs };
}

/** A kind whose one field has another name in each of three versions, with conversions between neighbours. */
export function versionedKind(group: string) {
  const names = { kind: "Box", plural: "boxes" };
  const specs = {
    v1alpha1: object({ width: integer }),
    v1beta1: object({ breadth: integer }),
    v1: object({ size: object({ across: integer }) }, { required: ["size"] }),
  };
  const versions = Object.entries(specs).map(([name, spec]) => ({
    name,
    served: true,
    storage: name === "v1",
    schema: { openAPIV3Schema: object({ spec }, { required: ["spec"] }) },
  }));
  const [Alpha, Beta, Box] = versions.map(({ name, schema }): any =>
    Resource({
      ...names,
      apiVersion: `${group}/${name}`,
      namespaced: true,
      schema: fromOpenApi(schema.openAPIV3Schema),
    }),
  );
  const conversions = [
    Alpha.onConvert({ to: Beta }, ({ object }: any) => ({ spec: { breadth: object.spec.width } })),
    Beta.onConvert({ to: Alpha }, ({ object }: any) => ({ spec: { width: object.spec.breadth } })),
    Beta.onConvert({ to: Box }, ({ object }: any) => ({ spec: { size: { across: object.spec.breadth } } })),
    Box.onConvert({ to: Beta }, ({ object }: any) => ({ spec: { breadth: object.spec.size.across } })),
  ];
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `boxes.${group}` },
    spec: { group, names, scope: "Namespaced", versions },
  };
  return { Alpha, Beta, Box, conversions, crd };
}

/** One request on a connection of its own to a webhook server on loopback, which must have a certificate of `ca`. */
export function send(port: number, ca: string, path: string, body: unknown, method = "POST") {
  return new Promise<{ code: number | undefined; body: any }>((resolve, reject) => {
    const outgoing = request({ host: "127.0.0.1", port, ca, path, method, agent: false }, async (reply) => {
      resolve({ code: reply.statusCode, body: JSON.parse(Buffer.concat(await reply.toArray()).toString()) });
    });
    outgoing.on("error", reject).end(typeof body === "string" ? body : JSON.stringify(body));
  });
}
