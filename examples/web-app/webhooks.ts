import { WebApp } from "../../generated/web.example.com/v1/WebApp.js";
import { WebApp as WebAppV1alpha1 } from "../../generated/web.example.com/v1alpha1/WebApp.js";

const serviceName = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;
const tagOrDigest = /:[^/]+$/;

// With "scale", `kubectl scale` and autoscalers are held to the same rules.
const options = { id: "rules", subresources: ["scale"] };

export const validate = WebApp.onValidate(options, ({ object, operation, deny, warn }) => {
  const { replicas, container } = object.spec;
  if (operation === "CREATE" && !serviceName.test(object.metadata.name ?? "")) {
    deny("metadata.name", "must also suit a Service: a letter first, no dots, at most 63 characters");
  }
  if (!tagOrDigest.test(container.image) || container.image.endsWith(":latest")) {
    deny("spec.container.image", "must have a digest, or a tag other than latest");
  }
  if (replicas === 1) warn("with one replica, the app is down whenever its node is");
});

export const upgrade = WebAppV1alpha1.onConvert({ to: WebApp }, ({ object: { spec, status } }) => ({
  spec: {
    replicas: spec.replicas,
    container: { image: spec.image, port: spec.port, envFromSecret: spec.secretName },
  },
  status,
}));

export const downgrade = WebApp.onConvert({ to: WebAppV1alpha1 }, ({ object: { spec, status } }) => {
  const { image, port, envFromSecret } = spec.container;
  return { spec: { replicas: spec.replicas, image, port, secretName: envFromSecret }, status };
});
