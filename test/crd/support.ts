/** A CRD whose objects have this `spec`. */
export const crdWithSpec = (spec: object) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: "sites.install.example.com" },
  spec: {
    group: "install.example.com",
    scope: "Namespaced",
    names: { kind: "Site", plural: "sites" },
    versions: [
      {
        name: "v1",
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: "object", properties: { spec } } },
      },
    ],
  },
});
