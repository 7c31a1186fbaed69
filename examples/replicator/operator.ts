import { Operator, type OperatorOptions } from "crdkit";
import { Namespace, Secret } from "crdkit/k8s";

// Only these are cached whole. Of all other Secrets the operator keeps the metadata, and loads just its own copies.
const Original = Secret.where({ labels: { "replicator.example.com/replicate": "true" } });

/** Whoever can label a Secret may offer it, so a namespace must ask for it, with a label that its administrator sets. */
const consentTo = (namespace: string) => ({ [`secrets.replicator.example.com/${namespace}`]: "true" });

const copy = Original.reconcile(
  { id: "copy", reads: [Namespace], ownsElsewhere: [Secret.onDemand()], recreate: [Secret], prune: "always" },
  async ({ object, list, get, children, apply, event }) => {
    const { name, namespace: home } = object.metadata;
    const { type = "Opaque", data = {} } = object;
    const copies = new Set(children(Secret).map(({ metadata }) => metadata.uid));

    for (const { metadata } of list(Namespace, { labels: consentTo(home) })) {
      const place = { name, namespace: metadata.name };
      if (place.namespace === home || metadata.deletionTimestamp) continue;
      // A failure here would also keep the copies of namespaces that have withdrawn.
      const present = get(Secret, place);
      if (present && !copies.has(present.metadata.uid))
        event({
          type: "Warning",
          reason: "NameTaken",
          message: `${place.namespace} has another Secret ${name}`,
        });
      else await apply(new Secret({ metadata: place, type, data }));
    }
  },
);

export function replicator(options: Partial<OperatorOptions> = {}): Operator {
  return new Operator({
    name: "replicator.example.com",
    handlers: [copy],
    coordination: "leader",
    ...options,
  });
}

export default replicator();
