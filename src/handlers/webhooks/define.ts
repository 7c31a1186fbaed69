import { milliseconds } from "../../base/duration.js";
import { isList } from "../../base/json.js";
import { checkOptions } from "../../base/options.js";
import type { Kind } from "../../schema/kind.js";
import { labelSelector, type LabelFilter } from "../../schema/labels.js";
import { dnsLabel } from "../../schema/metadata/names.js";
import { describeHandler } from "../definition.js";
import type { Handler } from "../options.js";
import { isKind, scopeOf } from "../scope.js";
import type { AdmissionContext, AdmissionOptions, ConversionContext, Operation } from "./factories.js";
import { subresourcesOf } from "./subresources.js";

/** An `onValidate` or `onMutate` handler, checked and with defaults filled in. */
export interface Admission extends Handler {
  readonly type: "onValidate" | "onMutate";
  readonly operations: readonly Operation[];
  readonly subresources: readonly string[];
  /** The handler's own, and those of `Kind.where`. */
  readonly labels: LabelFilter;
  readonly failurePolicy: "Fail" | "Ignore";
  readonly timeoutSeconds: number;
  readonly bookkeeping: boolean;
  readonly run: (context: AdmissionContext) => unknown;
}

/** An `onConvert` handler. */
export interface Conversion extends Handler {
  readonly type: "onConvert";
  readonly to: Kind;
  readonly run: (context: ConversionContext) => unknown;
}

export type Webhook = Admission | Conversion;

export function isWebhook(handler: Handler): handler is Webhook {
  return handler.type === "onValidate" || handler.type === "onMutate" || handler.type === "onConvert";
}

/** `webapps.example.com` or `pods.core`: the same for every version of a kind, and a CRD's name. */
export function resourceName({ apiVersion, plural }: Kind): string {
  return `${plural}.${groupOf(apiVersion) || "core"}`;
}

export function groupOf(apiVersion: string): string {
  return apiVersion.replace(/\/?[^/]*$/, "");
}

export function versionOf(apiVersion: string): string {
  return apiVersion.replace(/^.*\//, "");
}

export function defineAdmission(
  kind: Kind,
  type: Admission["type"],
  options: AdmissionOptions,
  run: Admission["run"],
): Admission {
  checkOptions(`${kind.kind}.${type}`, options, {
    id: true,
    operations: true,
    subresources: true,
    labels: true,
    failurePolicy: true,
    timeout: true,
    bookkeeping: true,
  });
  const { id, operations = ["CREATE", "UPDATE"], failurePolicy = "Fail", bookkeeping = false } = options;
  const what = describeHandler({ kind, type, id });
  const timeoutSeconds = milliseconds(options.timeout ?? "10s", `${what}: timeout`) / 1000;
  const possible = type === "onMutate" ? ["CREATE", "UPDATE"] : ["CREATE", "UPDATE", "DELETE"];
  const { subresources = [] } = options;
  const offered = subresourcesOf(kind["~descriptor"]);
  demand(what, run, [
    [
      typeof id === "string" && dnsLabel.test(id),
      '`id` must be at most 63 lower-case letters, digits and "-".',
    ],
    [
      operations.length > 0 && operations.every((operation) => possible.includes(operation)),
      `\`operations\` must list some of ${possible.join(", ")}.`,
    ],
    [
      isList(subresources) && subresources.every((name) => offered.includes(name)),
      `\`subresources\` may list only those that update a ${kind.kind}: ${offered.join(", ") || "it has none"}.` +
        (kind["~descriptor"].builtIn ? "" : " If its CRD has gained one, generate the class again."),
    ],
    [
      !subresources?.length || operations.includes("UPDATE"),
      "`subresources` needs UPDATE in `operations`, since a write to one is an update.",
    ],
    [["Fail", "Ignore"].includes(failurePolicy), '`failurePolicy` must be "Fail" or "Ignore".'],
    [
      Number.isInteger(timeoutSeconds) && timeoutSeconds >= 1 && timeoutSeconds <= 30,
      "`timeout` must be a whole number of seconds, from 1s to 30s.",
    ],
  ]);
  const labels = { ...scopeOf(kind).labels, ...options.labels };
  labelSelector(labels); // Throws for text that no label can hold.
  return {
    type,
    id,
    kind,
    operations,
    subresources,
    labels,
    failurePolicy,
    timeoutSeconds,
    bookkeeping,
    run,
  };
}

export function defineConversion(
  kind: Kind,
  options: { readonly to: Kind },
  run: Conversion["run"],
): Conversion {
  checkOptions(`${kind.kind}.onConvert`, options, { to: true });
  const { to } = options;
  const isSibling =
    isKind(to) && resourceName(to) === resourceName(kind) && to.apiVersion !== kind.apiVersion;
  demand(`${kind.kind}.onConvert`, run, [
    [!kind["~descriptor"].builtIn, "Kubernetes converts its built-in kinds itself."],
    [isSibling, `\`to\` must be the class of another version of ${resourceName(kind)}.`],
  ]);
  const id = `${versionOf(kind.apiVersion)}-to-${versionOf(to.apiVersion)}`;
  return { type: "onConvert", id, kind, to, run };
}

function demand(what: string, run: unknown, requirements: readonly [boolean, string][]): void {
  if (typeof run !== "function") throw new TypeError(`${what}: its second argument must be a function.`);
  for (const [met, message] of requirements) if (!met) throw new TypeError(`${what}: ${message}`);
}
