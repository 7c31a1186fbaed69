import { dnsSubdomain, qualifiedName as qualified } from "../metadata/names.js";
import { containerResource, podField } from "./containers.js";
import {
  anything,
  at,
  atMostOneOf,
  between,
  each,
  exactlyOneOf,
  matching,
  needs,
  repeats,
  type Fields,
  type Rule,
} from "./rule.js";
import {
  annotations,
  label,
  labels,
  noBacksteps,
  nodeSelector,
  notNegative,
  positive,
  relativePath,
  selector,
  subdomain,
} from "./values.js";

const fileMode: Rule = (mode: number) =>
  (mode < 0 || mode > 0o777) && "must be from 0 to 0777: write 0644 in YAML, or 420 in JSON";
const filePath: Rule = (path: string) => (path.startsWith("..") ? 'must not start with ".."' : relativePath);
const keysAsFiles: Rule = { items: each({ "key!": anything, "path!": filePath, mode: fileMode }) };
const fieldsAsFiles: Rule = {
  items: each(exactlyOneOf("fieldRef resourceFieldRef"), {
    "path!": filePath,
    mode: fileMode,
    fieldRef: podField("metadata.labels", "metadata.annotations"),
    resourceFieldRef: [containerResource, { "containerName!": anything }],
  }),
};

const driverName = matching({
  test: (name) => name.length <= 63 && dnsSubdomain.test(name.toLowerCase()),
  expected: "a driver's name of at most 63 characters, such as disk.csi.example.com",
});

/** The sources that a Pod's volume and a PersistentVolume both have. */
const disks = {
  hostPath: { "path!": noBacksteps },
  nfs: {
    "server!": anything,
    "path!": (path: string) => !path.startsWith("/") && "must be an absolute path",
  },
  csi: { "driver!": driverName },
  iscsi: { "targetPortal! iqn!": anything, lun: between(0, 255) },
  fc: exactlyOneOf("targetWWNs wwids"),
  awsElasticBlockStore: { "volumeID!": anything, partition: between(0, 255) },
  gcePersistentDisk: { "pdName!": anything, partition: between(0, 255) },
  azureDisk: { "diskName! diskURI!": anything },
  azureFile: { "secretName! shareName!": anything },
  cephfs: { "monitors!": anything },
  cinder: { "volumeID!": anything },
  flexVolume: { "driver!": anything },
  flocker: exactlyOneOf("datasetName datasetUUID"),
  glusterfs: { "endpoints! path!": anything },
  photonPersistentDisk: { "pdID!": anything },
  portworxVolume: { "volumeID!": anything },
  quobyte: { "registry! volume!": anything },
  rbd: { "monitors! image!": anything },
  scaleIO: { "gateway! system! volumeName!": anything },
  storageos: { "volumeName!": label },
  vsphereVolume: { "volumePath!": anything },
} satisfies Record<string, Rule>;

const accessModes: Rule = (modes: readonly string[]) => [
  each((mode: string) => mode === "" && "must not be empty"),
  modes.includes("ReadWriteOncePod") &&
    new Set(modes).size > 1 &&
    "must have no mode beside ReadWriteOncePod",
];

export const claimSpec: Rule = {
  "accessModes!": accessModes,
  "resources!": { "requests!": { "storage!": positive } },
  selector,
  "storageClassName volumeAttributesClassName": subdomain,
  "volumeMode?": anything,
  dataSourceRef: { "kind! name!": anything },
};

type Projection = Readonly<Record<string, { readonly items?: readonly { readonly path?: string }[] }>>;

const projections: Rule = (sources: readonly Projection[]) => [
  each(atMostOneOf("secret configMap downwardAPI serviceAccountToken"), {
    "secret configMap": [{ "name!": anything }, keysAsFiles],
    downwardAPI: fieldsAsFiles,
    serviceAccountToken: { "path!": filePath, expirationSeconds: between(600, 2 ** 32) },
  }),
  repeats(
    sources.flatMap((source, position) =>
      Object.entries(source).flatMap(([type, { items = [] }]) =>
        items.map(({ path }, index) => [path, [position, type, "items", index, "path"]] as const),
      ),
    ),
    "file",
  ),
];

const sources = {
  ...disks,
  emptyDir: { sizeLimit: notNegative },
  secret: [{ "secretName!": anything, defaultMode: fileMode }, keysAsFiles],
  configMap: [{ "name!": anything, defaultMode: fileMode }, keysAsFiles],
  downwardAPI: [{ defaultMode: fileMode }, fieldsAsFiles],
  projected: { defaultMode: fileMode, sources: projections },
  persistentVolumeClaim: { "claimName!": anything },
  ephemeral: { "volumeClaimTemplate!": { metadata: { labels, annotations }, "spec!": claimSpec } },
  gitRepo: { "repository!": anything, directory: relativePath },
} satisfies Record<string, Rule>;

/** One with no source is an emptyDir. A server that has image volumes turned off drops them unseen. */
export const volume: Rule = ({ image }: Fields) =>
  !image && [{ "name!": label }, atMostOneOf(Object.keys(sources).join(" ")), sources];

/** By an oversight, the server lets flexVolume stand beside some other sources. */
const persistentVolume: Rule = (spec: Fields) => [
  Object.keys(disks).some((source) => source in spec) || "local" in spec
    ? atMostOneOf(["local", ...Object.keys(disks).filter((source) => source !== "flexVolume")].join(" "))
    : "must have a source, such as csi, nfs, local or hostPath",
  disks,
  "local" in spec && needs("nodeAffinity", "for a local volume"),
  {
    "accessModes!": accessModes,
    "capacity!": [
      { "storage!": positive },
      each((_, { key }) => key !== "storage" && "must not be set: the only capacity is storage"),
    ],
    csi: {
      "volumeHandle!": anything,
      "controllerPublishSecretRef controllerExpandSecretRef nodePublishSecretRef nodeExpandSecretRef": {
        "name!": subdomain,
        "namespace!": label,
      },
    },
    local: { "path!": noBacksteps },
    nodeAffinity: { "required!": nodeSelector },
    "storageClassName volumeAttributesClassName?": subdomain,
    "volumeMode?": anything,
  },
];

export const storageKinds: Readonly<Record<string, Rule>> = {
  PersistentVolumeClaim: { "spec!": claimSpec },
  PersistentVolume: { "spec!": persistentVolume },
  StorageClass: ({ reclaimPolicy, parameters = {} }: { reclaimPolicy?: string; parameters?: Fields }) => [
    reclaimPolicy === "Recycle" && at(["reclaimPolicy"], "must be Delete or Retain"),
    "" in parameters && at(["parameters"], "must have no empty key"),
    {
      "provisioner!": matching({ ...qualified, test: (name) => qualified.test(name.toLowerCase()) }),
      "volumeBindingMode?": anything,
      allowedTopologies: each({
        matchLabelExpressions: each({ "key!": matching(qualified), "values!": anything }),
      }),
    },
  ],
};
