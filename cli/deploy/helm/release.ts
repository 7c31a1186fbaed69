import type { Installation, OperatorDefinition } from "../../../src/operator/definition.js";
import type { Manifest } from "../../../src/operator/permissions/rbac.js";
import type { Setup } from "../workload.js";
import { action, splice } from "./template.js";

/** An operator whose names, namespace and labels are those of a release, in the form of template code. */
export class Release implements Setup {
  readonly operator: OperatorDefinition;
  readonly installation: Installation;
  readonly image: string;
  /** Where several can run, the chart holds all that they need. */
  readonly replicas: number;
  /** For objects outside the release's namespace, which a release of the same name elsewhere must not share. */
  readonly clusterName: string;

  /** `root` is how the templates reach the chart's context: `$` where `range` has moved the dot. */
  constructor(
    private readonly setup: Setup,
    private readonly root: "." | "$" = ".",
  ) {
    const { operator } = setup;
    const name = action(this.helper("fullname"));
    this.clusterName = action(this.helper("clusterName"));
    this.image = action(`${this.helper("image")} | quote`);
    this.replicas = operator.coordination.mode === "none" ? 1 : 2;
    this.installation = {
      name,
      namespace: action(`${root === "$" ? "$" : ""}.Release.Namespace | quote`),
      labels: this.labels("selectorLabels"),
    };
    const service = `${name}-webhooks`;
    const names = { service, secret: service, onMutate: this.clusterName, onValidate: this.clusterName };
    this.operator = { ...operator, webhooks: operator.webhooks && { ...operator.webhooks, names } };
  }

  /** Calls one of the definitions in _helpers.tpl. */
  helper(name: string): string {
    return `include "${this.setup.installation.name}.${name}" ${this.root}`;
  }

  /** An object gets more labels than selectors use, and some of them change with each version of the chart. */
  labelled(manifest: Manifest, metadata: object = {}): Manifest {
    return { ...manifest, metadata: { ...manifest.metadata, labels: this.labels("labels"), ...metadata } };
  }

  private labels(helper: string): Installation["labels"] {
    // What builds the manifests puts labels in place as a whole, and never looks into them.
    return splice(this.helper(helper)) as unknown as Installation["labels"];
  }
}
