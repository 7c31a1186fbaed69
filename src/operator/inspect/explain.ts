// `crdkit explain`: what can be known of an object without being the process that handles it.
import { ForbiddenError } from "../../client/errors.js";
import { listAll } from "../../client/list.js";
import type { Requester } from "../../client/request.js";
import type { KubeConfigSource } from "../../client/transport.js";
import { matchesNamespace } from "../../handlers/namespaces.js";
import { kindId, scopeOf } from "../../handlers/scope.js";
import type { Descriptor, Kind } from "../../schema/kind.js";
import type { Ref, Stored } from "../../schema/object.js";
import { installationOf, type OperatorDefinition } from "../definition.js";
import { events, type RecentEvent } from "../events.js";
import { requiredRulesOf } from "../permissions/derive.js";
import { missingRules } from "../permissions/review.js";
import { describeRule } from "../permissions/rules.js";
import { explainObject, type Explanation } from "./explanation.js";
import { Snapshot } from "./snapshot.js";

export interface ExplainOptions {
  readonly kubeConfig: KubeConfigSource | undefined;
  /** The operator's. Default: the one that `crdkit manifests` names, in whichever namespace it is. */
  readonly serviceAccount: Ref | undefined;
  /** Told what could not be looked at. */
  readonly onNotice: (message: string) => void;
}

const eventKind: Descriptor = { ...events, kind: "Event", schema: {} };
const accountKind: Descriptor = { ...eventKind, kind: "ServiceAccount", plural: "serviceaccounts" };
const mostEvents = 10;

/** Undefined if there is no such object. */
export async function explainFromOutside(
  definition: OperatorDefinition,
  kind: Kind,
  ref: Ref,
  { kubeConfig, serviceAccount, onNotice }: ExplainOptions,
): Promise<Explanation | undefined> {
  const snapshot = new Snapshot(narrowed(definition, kind, ref), { kubeConfig });
  const unlessForbidden = (what: string) => (error: unknown) => {
    if (!(error instanceof ForbiddenError)) throw error;
    onNotice(`${what}: ${error.message}`);
    return [];
  };
  try {
    const { engine, simulation } = snapshot;
    await snapshot.take();
    const explanation = await explainObject(engine.controllerFor("explain", kind, ref), ref, (object) =>
      recentEvents(simulation, object).catch(unlessForbidden("Events are left out")),
    );
    if (!explanation) return undefined;
    const rights = await missingRights(simulation, definition, ref, serviceAccount, onNotice).catch(
      unlessForbidden("the operator's rights were not checked"),
    );
    return { ...explanation, problems: [...rights, ...explanation.problems] };
  } finally {
    await snapshot.close();
  }
}

/** Lists as little as gives the same answer: one kind's handlers, and one namespace unless they look beyond it. */
function narrowed(definition: OperatorDefinition, kind: Kind, { namespace }: Ref): OperatorDefinition {
  const handlers = definition.handlers.filter((handler) => kindId(handler.kind) === kindId(kind));
  const looksBeyond = handlers.some(
    ({ when, reads, owns, ownsElsewhere, kind: handled }) =>
      ownsElsewhere.length > 0 ||
      scopeOf(handled).namespaces !== undefined ||
      (when !== undefined && reads.length + owns.length + definition.indices.length > 0),
  );
  const isWatched = namespace !== undefined && matchesNamespace(definition.namespaces ?? ["*"], namespace);
  return { ...definition, handlers, ...(isWatched && !looksBeyond && { namespaces: [namespace] }) };
}

async function recentEvents(server: Requester, { metadata }: Stored): Promise<RecentEvent[]> {
  const selection = {
    namespace: metadata.namespace ?? "default",
    fieldSelector: `involvedObject.uid=${metadata.uid}`,
  };
  const { objects } = await listAll(server, eventKind, selection);
  return (objects as (Stored & Partial<RecentEvent>)[])
    .map(({ type = "Normal", reason = "", message = "", count = 1, lastTimestamp, metadata }) => ({
      type,
      reason,
      message,
      count,
      lastTimestamp: lastTimestamp ?? metadata.creationTimestamp,
    }))
    .sort((a, b) => Date.parse(a.lastTimestamp) - Date.parse(b.lastTimestamp))
    .slice(-mostEvents);
}

/** An operator that lacks a right may be unable to say so anywhere but in its log, so the server is asked. */
async function missingRights(
  server: Requester,
  definition: OperatorDefinition,
  object: Ref,
  given: Ref | undefined,
  onNotice: ExplainOptions["onNotice"],
): Promise<string[]> {
  const self = given ? undefined : await ownAccount(server);
  const { name } = installationOf(definition, "");
  const named = async (): Promise<Ref[]> =>
    (await listAll(server, accountKind, { fieldSelector: `metadata.name=${name}` })).objects.map(
      ({ metadata }) => metadata,
    );
  const accounts = given ? [given] : self?.name === name ? [self] : await named();
  if (accounts.length === 0)
    onNotice(
      `the operator's rights were not checked, as there is no ServiceAccount ${name}; name its own with --service-account`,
    );

  const problems: string[] = [];
  for (const account of accounts) {
    const home = account.namespace!;
    const rules = requiredRulesOf(definition, home).filter(({ namespace }) =>
      [undefined, home, object.namespace].includes(namespace),
    );
    const missing = await missingRules(server, rules, account === self ? undefined : account);
    for (const rule of missing)
      problems.push(`ServiceAccount ${home}/${account.name} lacks the right to ${describeRule(rule)}`);
  }
  return problems;
}

/** The ServiceAccount that the caller is, if it is one. */
async function ownAccount(server: Requester): Promise<Ref | undefined> {
  const { status } = await server.request<{ status: { userInfo: { username: string } } }>({
    method: "POST",
    path: "/apis/authentication.k8s.io/v1/selfsubjectreviews",
    body: {},
  });
  const [, namespace, name] = /^system:serviceaccount:(.+):(.+)$/.exec(status.userInfo.username) ?? [];
  return name === undefined ? undefined : { namespace, name };
}
