import { randomBytes } from "node:crypto";
import { pause } from "../client/abort.js";
import { ApiError } from "../client/errors.js";
import type { Transport } from "../client/transport.js";
import { conversionPath, conversionSpec } from "../crd/conversion.js";
import { setConversion } from "./crd-conversion.js";
import { admissionReview, type Endpoint } from "./endpoints.js";
import {
  configurationKinds,
  configurations,
  type ClientConfig,
  type ConfigurationKind,
  type WithWebhooks,
} from "./manifests.js";
import { Objects } from "./objects.js";

const probePath = "/probe";
const probePatience = 30_000;

/** Makes an API server on this machine call this process, and undoes that. */
export class LoopbackRegistration {
  private readonly objects: Objects;
  private readonly undoings: (() => Promise<unknown>)[] = [];
  /** The name in the last probe that arrived. */
  private heard: unknown;

  /** Adds its probe to `endpoints`. It closes `transport` when it is done. */
  constructor(
    private readonly transport: Transport,
    private readonly operator: WithWebhooks,
    endpoints: Map<string, Endpoint>,
  ) {
    this.objects = new Objects(transport, operator.name);
    endpoints.set(probePath, {
      ...admissionReview,
      answer: ({ name }) => {
        this.heard = name;
        return Promise.resolve({ allowed: true });
      },
    });
  }

  /** Resolves once the API server is using the webhooks. */
  async register(port: number, cert: string): Promise<void> {
    const caBundle = Buffer.from(cert).toString("base64");
    const clientConfig: ClientConfig = (path) => ({ url: `https://127.0.0.1:${port}${path}`, caBundle });
    const { objects, operator } = this;
    // In any other cluster, these webhooks would displace the real ones and fail every request.
    await this.probe(configurationKinds.onValidate, clientConfig);

    for (const crd of operator.webhooks?.conversions.keys() ?? []) {
      let before: unknown;
      await setConversion(objects, crd, (old) => {
        before = old;
        return conversionSpec(clientConfig(conversionPath));
      });
      this.undoings.push(() => setConversion(objects, crd, () => before));
    }
    const wanted = configurations(operator, clientConfig, []);
    for (const type of ["onMutate", "onValidate"] as const) {
      const [kind, ref] = [configurationKinds[type], { name: operator.webhooks!.names[type] }];
      // A process that was killed has left its own behind.
      await objects.delete(kind, ref);
      const configuration = wanted.find((candidate) => candidate.kind === kind.kind);
      if (configuration) {
        this.undoings.push(() => objects.delete(kind, ref));
        await objects.apply(kind, ref, configuration);
      }
      await this.probe(kind, clientConfig);
    }
  }

  async unregister(): Promise<void> {
    await Promise.all(this.undoings.splice(0).map((undo) => undo())).finally(() => this.transport.close());
  }

  /**
   * Registers a webhook that matches nothing but one dry run of ours, and repeats that until the call arrives.
   * The API server loads the configurations of a kind in order, so by then it has all the earlier ones.
   */
  private async probe(kind: ConfigurationKind, clientConfig: ClientConfig): Promise<void> {
    const name = `crdkit-probe-${randomBytes(6).toString("hex")}`;
    const labels = { [name]: "" };
    const webhook = {
      name: "probe.crdkit.invalid",
      admissionReviewVersions: ["v1"],
      clientConfig: clientConfig(probePath),
      rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["limitranges"], operations: ["CREATE"] }],
      objectSelector: { matchLabels: labels },
      sideEffects: "None",
    };
    const path = "/api/v1/namespaces/default/limitranges";
    const dryRun = {
      method: "POST",
      path,
      query: { dryRun: "All" },
      body: { metadata: { name, labels } },
    } as const;
    await this.objects.apply(kind, { name }, { webhooks: [webhook] });
    try {
      for (const deadline = performance.now() + probePatience; this.heard !== name; await pause(10)) {
        if (performance.now() > deadline) throw unreachable();
        await this.transport.request(dryRun).catch((error: unknown) => {
          throw error instanceof ApiError && error.code === 500 ? unreachable(error) : error;
        });
      }
    } finally {
      await this.objects.delete(kind, { name });
    }
  }
}

function unreachable(cause?: Error): Error {
  return new Error(
    "The API server cannot call this process on 127.0.0.1. webhooks.loopback needs a control plane that runs " +
      "directly on this machine, such as that of `crdkit dev` or `startControlPlane`.",
    { cause },
  );
}
