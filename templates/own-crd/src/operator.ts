import { Operator } from "crdkit";
import { ConfigMap } from "crdkit/k8s";
import { Greeting } from "../generated/__MODULE__";

// Runs whenever the Greeting or its ConfigMap changes. What it returns goes into status.message.
const message = Greeting.reconcile({ into: "message", owns: [ConfigMap] }, async ({ object, apply }) => {
  const message = `${object.spec.salutation}, ${object.spec.to}!`;
  await apply(new ConfigMap({ metadata: { name: object.metadata.name }, data: { message } }));
  return message;
});

export default new Operator({
  name: "__NAME__",
  handlers: [message],
  coordination: "leader",
  // `kubectl annotate … __NAME__/crdkit-paused=true` has the operator leave an object alone.
  pausable: true,
});
