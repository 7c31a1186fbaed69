import { createHash } from "node:crypto";
import { milliseconds } from "../base/duration.js";
import { isList } from "../base/json.js";
import { checkOptions } from "../base/options.js";
import type { FormerOperator } from "../core/take-over.js";
import { companionsOf } from "../handlers/companions.js";
import { describeHandler, isHandler, type Definition } from "../handlers/definition.js";
import { isIndex, type Index } from "../handlers/indices.js";
import { checkNamespaces } from "../handlers/namespaces.js";
import { withReported } from "../handlers/report-ready.js";
import { kindId } from "../handlers/scope.js";
import { isWebhook, resourceName } from "../handlers/webhooks/define.js";
import { dnsSubdomain } from "../schema/metadata/names.js";
import { defaultWebhookNames, defineWebhooks, type WebhooksDefinition } from "../webhooks/definition.js";
import { defineCoordination, type CoordinationSettings } from "./coordination/options.js";
import { defineMonitoring, type MonitoringSettings } from "./monitoring/options.js";
import { optionNames, type OperatorOptions } from "./options.js";
import { checkPermissions, type Permission } from "./permissions/permission.js";
import { defineFormerOperator } from "./take-over-options.js";

/** An operator's options, checked and with defaults filled in. Commands read it to learn what the operator does. */
export interface OperatorDefinition {
  readonly name: string;
  /** In the order given, and then their companions. */
  readonly handlers: readonly Definition[];
  readonly indices: readonly Index[];
  readonly namespaces: readonly string[] | undefined;
  readonly concurrency: number;
  readonly pausable: boolean;
  readonly former: FormerOperator;
  readonly shutdownTimeout: number;
  readonly coordination: CoordinationSettings;
  readonly monitoring: MonitoringSettings;
  /** The webhook handlers, which are not among `handlers`. Undefined if there are none. */
  readonly webhooks: WebhooksDefinition | undefined;
  readonly permissions: readonly Permission[];
  readonly kubeConfig: OperatorOptions["kubeConfig"];
}

/** Leaves room within the 128 bytes of a field manager's name. */
export const longestName = 100;

export function defineOperator(options: OperatorOptions): OperatorDefinition {
  checkOptions("Operator", options, optionNames);
  const { name, indices = [], namespaces, concurrency = 16, pausable = false } = options;
  if (typeof name !== "string" || !dnsSubdomain.test(name) || name.length > longestName) {
    throw new TypeError(
      `name: ${JSON.stringify(name)} is not a lower-case DNS name of at most ${longestName} characters, such as "signer.example.com".`,
    );
  }
  if (!Number.isInteger(concurrency) || concurrency < 1)
    throw new TypeError("concurrency must be 1 or more.");
  if (typeof pausable !== "boolean") throw new TypeError("pausable must be true or false.");
  if (namespaces) checkNamespaces(namespaces, "namespaces");
  checkList("handlers", options.handlers, isHandler, "a handler. Make one with Kind.onCreate or the like");
  checkList("indices", indices, isIndex, "an index. Make one with Kind.index");

  const handlers = options.handlers.filter((handler) => !isWebhook(handler)) as Definition[];
  checkIds(handlers);
  checkVersions(handlers);
  for (const handler of handlers) checkAfter(handler, handlers);
  const siblingsOf = ({ kind }: Definition): Definition[] =>
    handlers.filter((other) => kindId(other.kind) === kindId(kind));
  const kinds = handlers.filter((handler) => siblingsOf(handler)[0] === handler).map(siblingsOf);
  const names = defaultWebhookNames(name, installationOf({ name }, ""));
  const webhooks = defineWebhooks(options.handlers.filter(isWebhook), names, options.webhooks);
  return {
    name,
    handlers: [
      ...handlers.map((handler) => withReported(handler, siblingsOf(handler))),
      ...kinds.flatMap(companionsOf),
    ],
    indices: [...new Set(indices)],
    namespaces,
    concurrency,
    pausable,
    former: defineFormerOperator(name, handlers, options.takeOverFrom),
    shutdownTimeout: milliseconds(options.shutdownTimeout ?? "20s", "shutdownTimeout"),
    coordination: defineCoordination(options.coordination),
    monitoring: defineMonitoring(options.monitoring),
    webhooks,
    permissions: checkPermissions(options.permissions ?? []),
    kubeConfig: options.kubeConfig,
  };
}

/** Where an operator is installed, and what its objects are called. */
export interface Installation {
  /** A DNS label, which every kind takes as a name and every label as a value. */
  readonly name: string;
  readonly namespace: string;
  readonly labels: Readonly<Record<string, string>>;
}

/** Leaves room within a label's 63 characters for a suffix such as `-webhooks`. */
const longestInstallationName = 50;

export function installationOf(operator: Pick<OperatorDefinition, "name">, namespace: string): Installation {
  let name = operator.name.replaceAll(".", "-").replace(/^\d/, "operator-$&");
  if (name.length > longestInstallationName) {
    const suffix = createHash("sha256").update(operator.name).digest("hex").slice(0, 8);
    name = `${name.slice(0, longestInstallationName - suffix.length - 1)}-${suffix}`;
  }
  return { name, namespace, labels: { "app.kubernetes.io/name": name } };
}

function checkList(what: string, list: unknown, fits: (item: unknown) => boolean, expected: string): void {
  if (!isList(list)) throw new TypeError(`${what} must be a list.`);
  const stray = list.findIndex((item) => !fits(item));
  if (stray >= 0) throw new TypeError(`${what}[${stray}] is not ${expected}.`);
}

function checkIds(handlers: readonly Definition[]): void {
  const taken = new Set<string>();
  for (const handler of handlers) {
    for (const key of [handler.key, ...handler.formerKeys].map(
      (key) => `${resourceName(handler.kind)} ${key}`,
    )) {
      if (taken.has(key)) {
        throw new TypeError(
          `${describeHandler(handler)}: another handler has the same id or former id. Give each its own.`,
        );
      }
      taken.add(key);
    }
  }
}

/** Two versions are two views of the same objects, and their handlers would race. */
function checkVersions(handlers: readonly Definition[]): void {
  for (const handler of handlers) {
    const first = handlers.find((other) => resourceName(other.kind) === resourceName(handler.kind))!;
    if (first.kind.apiVersion === handler.kind.apiVersion) continue;
    throw new TypeError(
      `${describeHandler(handler)} handles ${handler.kind.apiVersion}, but ${describeHandler(first)} handles ` +
        `${first.kind.apiVersion}. Use one version of a kind; the server converts the others.`,
    );
  }
}

function checkAfter(handler: Definition, all: readonly Definition[]): void {
  for (const earlier of handler.after) {
    if (!all.includes(earlier)) {
      throw new TypeError(
        `${describeHandler(handler)}: \`after\` names something that is not in the operator's handlers.`,
      );
    }
    const obstacle = whyNotAfter(handler, earlier);
    if (obstacle)
      throw new TypeError(
        `${describeHandler(handler)} cannot come after ${describeHandler(earlier)}: ${obstacle}.`,
      );
  }
}

function whyNotAfter(handler: Definition, earlier: Definition): string | undefined {
  if (resourceName(handler.kind) !== resourceName(earlier.kind)) return "they handle different kinds";
  if (earlier.type === "daemon" || earlier.type === "onEvent" || earlier.variant === "report")
    return "that type of handler is never finished";
  if ((handler.type === "onDelete") !== (earlier.type === "onDelete"))
    return "only one of them runs during deletion";
  return undefined;
}
