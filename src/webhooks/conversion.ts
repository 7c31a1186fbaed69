import { isList, isRecord, own } from "../base/json.js";
import { toError } from "../base/to-error.js";
import { describeHandler } from "../handlers/definition.js";
import type { Conversion } from "../handlers/webhooks/define.js";
import { applyMergePatch } from "../schema/merge-patch.js";
import type { KubernetesObject } from "../schema/object.js";
import type { Schema } from "../schema/schema.js";
import { toWire } from "../schema/wire.js";
import { BadRequestError, observed, withinTimeout, type Answer, type Services } from "./call.js";
import { conversionName } from "./definition.js";
import { findRoute } from "./routes.js";

/** How long the API server waits for one review, however many objects it holds. */
const timeoutSeconds = 30;

/** The `response` of a ConversionReview, less its uid. Whatever the handlers do, there is one. */
export async function convert(
  conversions: readonly Conversion[],
  { objects, desiredAPIVersion: desired }: Readonly<Record<string, unknown>>,
  services: Services,
): Promise<object> {
  if (typeof desired !== "string" || !isList(objects) || !objects.every(isObject)) {
    throw new BadRequestError("request must have a desiredAPIVersion and a list of objects");
  }
  const wanted = conversions.find(({ to }) => to.apiVersion === desired && to.kind === objects[0]?.kind)?.to;
  const [kind, handler] = wanted ? [wanted.kind, conversionName(wanted)] : ["unknown", "unknown"];
  const call = { kind, type: "onConvert", handler, objects: objects.length } as const;
  return observed(services, call, () => convertAll(conversions, objects, desired, services));
}

async function convertAll(
  conversions: readonly Conversion[],
  objects: readonly KubernetesObject[],
  desired: string,
  services: Services,
): Promise<Answer> {
  try {
    const convertedObjects = await withinTimeout(timeoutSeconds, async (signal) => {
      const converted = [];
      for (let object of objects) {
        const { apiVersion, kind } = object;
        const ofKind = conversions.filter(({ to }) => to.kind === kind);
        const route = findRoute(ofKind, apiVersion, desired);
        if (!route) throw new Error(`no onConvert handlers lead a ${kind} from ${apiVersion} to ${desired}`);
        for (const step of route) object = await convertOnce(step, object, signal, services);
        converted.push(object);
      }
      return converted;
    });
    return { outcome: "converted", response: { result: { status: "Success" }, convertedObjects } };
  } catch (thrown) {
    const error = toError(thrown);
    const { message, cause } = error;
    services.log.error({ stack: cause && toError(cause).stack }, `a conversion failed: ${message}`);
    return { outcome: "failed", error, response: { result: { status: "Failure", message } } };
  }
}

async function convertOnce(
  step: Conversion,
  source: KubernetesObject,
  signal: AbortSignal,
  { client, log }: Services,
): Promise<KubernetesObject> {
  const { kind, metadata } = source;
  const { namespace, name } = metadata;
  signal.throwIfAborted();
  try {
    const result = await step.run({
      object: withRequiredContainers(step.kind["~descriptor"].schema, source) as KubernetesObject,
      client,
      signal,
      // A list brings thousands of objects, and few handlers log.
      get log() {
        return log.child({ kind, namespace, name, handler: step.id });
      },
    });
    const fields = isRecord(result) ? toWire(result) : undefined;
    if (!isRecord(fields)) throw new TypeError("it must return the fields of the converted object");
    const { labels, annotations } = isRecord(fields.metadata)
      ? fields.metadata
      : ({} as Record<string, unknown>);
    const merged = applyMergePatch(metadata, { labels, annotations }) as KubernetesObject["metadata"];
    return { ...fields, apiVersion: step.to.apiVersion, kind, metadata: merged };
  } catch (cause) {
    const subject = [namespace, name].filter(Boolean).join("/");
    throw new Error(`${describeHandler(step)} failed for ${subject}: ${toError(cause).message}`, { cause });
  }
}

/**
 * Server-side apply also converts fragments of objects, which need not have the fields that the schema requires.
 * With those objects and lists put back, empty, a handler can trust its types enough to reach into them.
 */
function withRequiredContainers(schema: Schema | undefined, value: unknown): unknown {
  if (isList(value)) return value.map((item) => withRequiredContainers(schema?.items, item));
  if (!isRecord(value) || schema === undefined) return value;
  const empties = (schema.required ?? []).flatMap((name): [string, unknown][] => {
    const type = own(schema.properties, name)?.type;
    return type === "object" ? [[name, {}]] : type === "array" ? [[name, []]] : [];
  });
  const values = typeof schema.additionalProperties === "object" ? schema.additionalProperties : undefined;
  return Object.fromEntries(
    Object.entries({ ...Object.fromEntries(empties), ...value }).map(([name, member]) => [
      name,
      withRequiredContainers(own(schema.properties, name) ?? values, member),
    ]),
  );
}

function isObject(value: unknown): value is KubernetesObject {
  return isRecord(value) && typeof value.apiVersion === "string" && isRecord(value.metadata);
}
