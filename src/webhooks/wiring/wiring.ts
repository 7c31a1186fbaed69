import { jsonEqual } from "../../base/json.js";
import type { Logger } from "../../base/logger.js";
import { toError } from "../../base/to-error.js";
import { ForbiddenError } from "../../client/errors.js";
import { conversionPath, conversionSpec } from "../../crd/conversion.js";
import { mergePatch } from "../../schema/merge-patch.js";
import type { Stored } from "../../schema/object.js";
import { nameVariables, type WebhooksDefinition } from "../definition.js";
import { configurationsOf, crdKind, type NeededConfiguration } from "../manifests.js";
import type { Objects } from "../objects.js";
import {
  callsService,
  certificateFault,
  configurationFaults,
  conversionFault,
  describeService,
  leadsHere,
  portsTo,
  reapply,
  type Destination,
  type Entry,
  type Service,
  type ServiceRef,
  type Target,
} from "./diagnose.js";
import { fault, type Finding } from "./findings.js";

interface Conversion {
  readonly webhook?: { readonly clientConfig: Target; readonly conversionReviewVersions: readonly string[] };
}

interface Crd {
  readonly spec: { readonly conversion?: Conversion };
}

/** What the replica serves. */
export interface Identity {
  readonly certificate: string;
  /** Given if the certificate is self-managed, and so the operator is the one to write it. */
  readonly caBundle?: string | undefined;
}

export interface Outcome {
  readonly findings: readonly Finding[];
  /** False if an object could not be read or written, and so may hold an older caBundle. */
  readonly complete: boolean;
}

const services = { apiVersion: "v1", kind: "Service", plural: "services", namespaced: true };

/** One pass over the Service, the webhook configurations and the CRDs. It repairs what is the operator's to write. */
export class WiringCheck {
  private readonly findings: Finding[] = [];
  private complete = true;
  /** Whether anything calls a URL, behind which the operator may run outside the cluster, with no Service. */
  private calledByUrl = false;

  constructor(
    private readonly objects: Objects,
    private readonly webhooks: WebhooksDefinition,
    private readonly identity: Identity,
    private readonly log: Logger,
  ) {}

  /** It never rejects. */
  async run(ref: ServiceRef): Promise<Outcome> {
    const { certificate, caBundle } = this.identity;
    const service = await this.objects
      .get<Service>(services, ref)
      .then((found) => found ?? ("missing" as const))
      .catch((error: unknown) => this.failed(describeService(ref), error, false));
    const { port, conversions } = this.webhooks;
    const to = { ref, service: service === "missing" ? undefined : service, port, certificate };

    const writes = caBundle !== undefined;
    for (const needed of configurationsOf(this.webhooks)) {
      await this.checkConfiguration(needed, to).catch((error: unknown) =>
        this.failed(`the ${needed.kind.kind} ${needed.name}`, error, writes),
      );
    }
    for (const crd of conversions.keys()) {
      await this.checkCrd(crd, to).catch((error: unknown) => this.failed(`the CRD ${crd}`, error, writes));
    }
    if (writes || !this.calledByUrl) {
      this.add(certificateFault(to, Date.now()));
      if (service === "missing") this.add(missing(describeService(ref), nameVariables.service));
    }
    return { findings: this.findings, complete: this.complete };
  }

  private async checkConfiguration(needed: NeededConfiguration, to: Destination): Promise<void> {
    const { type, kind, name } = needed;
    const { caBundle } = this.identity;
    const found = await this.objects.update<{ webhooks?: Entry[] }>(kind, { name }, ({ webhooks = [] }) => {
      const trusting = webhooks.map((webhook) =>
        caBundle && callsService(webhook.clientConfig, to.ref)
          ? { ...webhook, clientConfig: { ...webhook.clientConfig, caBundle } }
          : webhook,
      );
      return jsonEqual(trusting, webhooks) ? undefined : { webhooks: trusting };
    });
    if (!found) return this.add(missing(`the ${kind.kind} ${name}`, nameVariables[type]));
    const { webhooks = [] } = found;
    this.calledByUrl ||= webhooks.some(({ clientConfig }) => clientConfig.url);
    this.add(...configurationFaults(needed, webhooks, to));
  }

  private async checkCrd(name: string, to: Destination): Promise<void> {
    const { caBundle } = this.identity;
    const found = await this.objects.get<Crd>(crdKind, { name });
    if (!found) return this.add(`the CRD ${name} is not installed. Apply it`);
    let target = targetOf(found);
    if (target?.service && !callsService(target, to.ref)) {
      const holder = await this.heldByAnother(name, target.service, to);
      if (holder) return void this.findings.push(holder);
    }
    // A copy of the operator that has no Service, such as one on a laptop, must not take the CRD over.
    if (caBundle && (to.service || (target && callsService(target, to.ref)))) {
      target = await this.writeConversion(found, to, caBundle);
    }
    this.calledByUrl ||= target?.url !== undefined;
    this.add(conversionFault(name, target, to));
  }

  /** A CRD has one conversion webhook. It belongs to the Service that it calls, for as long as that exists. */
  private async heldByAnother(crd: string, ref: ServiceRef, to: Destination): Promise<Finding | undefined> {
    const calls = `the conversion of the CRD ${crd} calls ${describeService(ref)}`;
    // An operator that may not look takes itself for the only installation.
    const other = await this.objects.get<Service>(services, ref).catch((error: unknown) => {
      if (!(error instanceof ForbiddenError)) throw error;
    });
    if (!other) return undefined;
    const { selector } = other.spec;
    if (selector && ref.namespace === to.ref.namespace && jsonEqual(selector, to.service?.spec.selector)) {
      return fault(`${calls}, which selects the same pods as ${describeService(to.ref)}. Delete the old one`);
    }
    const fix = "If that installation is retired, delete its Service";
    return { message: `${calls}, so another installation converts for this one. ${fix}`, broken: false };
  }

  /** Changes as little as it can, since a field that it changes conflicts with the file that declares it. */
  private async writeConversion(
    found: Stored<Crd>,
    to: Destination,
    caBundle: string,
  ): Promise<Target | undefined> {
    const { name } = found.metadata;
    const judged = targetOf(found);
    const declared = judged && callsService(judged, to.ref) ? judged.service!.port : undefined;
    const port = declared !== undefined && leadsHere(declared, to) ? declared : (portsTo(to)[0] ?? to.port);
    const service = { ...to.ref, path: conversionPath, port };
    const written = await this.objects.update<Crd>(crdKind, found, (crd) => {
      // Another installation may have got there first.
      if (!jsonEqual(targetOf(crd), judged)) return undefined;
      const old = crd.spec.conversion;
      const versions = old?.webhook?.conversionReviewVersions;
      const wanted = conversionSpec({ service, caBundle }, versions?.[0] === "v1" ? versions : undefined);
      const conversion = mergePatch(old, wanted);
      return conversion && { spec: { conversion } };
    });
    const target = written && targetOf(written);
    if (judged && !jsonEqual(judged.service, target?.service)) {
      this.log.info(
        `the conversion of the CRD ${name} led elsewhere, and now calls ${describeService(to.ref)}. If the CRD's ` +
          "file declares spec.conversion, make it say the same, or applying it again will conflict or undo this",
      );
    }
    return target;
  }

  private add(...faults: (string | undefined)[]): void {
    for (const message of faults) if (message) this.findings.push(fault(message));
  }

  /** @param writes Whether the webhooks depend on the request, rather than only this check. */
  private failed(subject: string, thrown: unknown, writes: boolean): undefined {
    const forbidden = thrown instanceof ForbiddenError;
    const fix = forbidden ? `. The operator lacks a right. ${reapply}` : "";
    const message = `cannot ${writes ? "keep the caBundle in" : "check"} ${subject}${fix}`;
    this.findings.push({ message, broken: writes || !forbidden, error: toError(thrown).message });
    if (writes) this.complete = false;
    return undefined;
  }
}

function targetOf({ spec }: Crd): Target | undefined {
  return spec.conversion?.webhook?.clientConfig;
}

function missing(subject: string, variable: string): string {
  return `${subject} does not exist. ${reapply} or, if it has another name, set ${variable} to that`;
}
