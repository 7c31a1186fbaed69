import { createHmac } from "node:crypto";
import { Operator } from "crdkit";
import { ConfigMap, Secret } from "crdkit/k8s";
import { Greeting } from "../generated/__MODULE__";

// Runs whenever the Greeting, its ConfigMap or its Secret changes. What it returns goes into status.message.
const message = Greeting.reconcile(
  // With onDemand, only the Secrets that it loads are kept in memory.
  { into: "message", owns: [ConfigMap], reads: [Secret.onDemand()] },
  async ({ object, load, apply, waitFor }) => {
    const { salutation, to, signWith } = object.spec;
    const message = `${salutation}, ${to}!`;
    const data: Record<string, string> = { message };
    if (signWith) {
      const secret = await load(Secret, { name: signWith });
      const key = Buffer.from(waitFor(secret?.data?.key, `a key in Secret ${signWith}`), "base64");
      data.signature = createHmac("sha256", key).update(message).digest("hex");
    }
    await apply(new ConfigMap({ metadata: { name: object.metadata.name }, data }));
    return message;
  },
);

export default new Operator({
  name: "__NAME__",
  handlers: [message],
  coordination: "leader",
  // `kubectl annotate … __NAME__/crdkit-paused=true` has the operator leave an object alone.
  pausable: true,
});
