import { valueAt } from "../../base/json.js";
import { podSpec, podTemplate, type PodSpec } from "./pods.js";
import {
  anything,
  at,
  atLeast,
  atMostOneOf,
  between,
  each,
  exactlyOneOf,
  needs,
  oneOf,
  type Fields,
  type Rule,
} from "./rule.js";
import { schedule, timeZone } from "./schedule.js";
import {
  count,
  countOrPercent,
  countOrShare,
  isZero,
  label,
  labels,
  qualifiedName,
  selector,
  unmatchedKeys,
  type Selector,
} from "./values.js";
import { claimSpec } from "./volumes.js";

type Labels = Readonly<Record<string, string>>;

interface Template {
  readonly metadata?: { readonly labels?: Labels };
  readonly spec?: PodSpec;
}

interface WorkloadSpec {
  readonly selector?: Selector;
  readonly template?: Template;
}

function selectsTemplate(given: Selector, template: Template | undefined): Rule {
  const keys = unmatchedKeys(given, template?.metadata?.labels).map((key) => JSON.stringify(key));
  const message = `must match the selector, and do not in ${keys.join(", ")}`;
  return template && keys.length > 0 && at(["template", "metadata", "labels"], message);
}

const keepsRunning: Rule = {
  spec: {
    restartPolicy: oneOf("Always"),
    activeDeadlineSeconds: "must not be set on Pods that keep running",
  },
};

const replicated = (template: Rule = podTemplate()): Rule => [
  {
    "replicas minReadySeconds": count,
    "selector!": [
      selector,
      ({ matchLabels = {}, matchExpressions = [] }: Selector) =>
        Object.keys(matchLabels).length + matchExpressions.length === 0 && "must not be empty",
    ],
    "template!": [template, keepsRunning],
  },
  (spec: WorkloadSpec) => spec.selector && selectsTemplate(spec.selector, spec.template),
];

type Steps = Readonly<Record<string, number | string>>;

const strategy =
  (rollingUpdate: Rule, otherwise: Rule = "may be set only when type is RollingUpdate"): Rule =>
  ({ type }: Fields) => ({ rollingUpdate: !type || type === "RollingUpdate" ? rollingUpdate : otherwise });

const deployment: Rule = ({ minReadySeconds = 0, progressDeadlineSeconds = 600 }: Record<string, number>) => [
  replicated(),
  progressDeadlineSeconds <= Math.max(minReadySeconds, 0) &&
    at(["progressDeadlineSeconds"], "must be more than minReadySeconds; it is 600 by default"),
  {
    revisionHistoryLimit: count,
    strategy: strategy(({ maxSurge = "25%", maxUnavailable = "25%" }: Steps) => [
      { "maxSurge?": countOrPercent, "maxUnavailable?": countOrShare },
      isZero(maxSurge) && isZero(maxUnavailable) && at(["maxUnavailable"], "must not be 0 when maxSurge is"),
    ]),
  },
];

const daemonSet: Rule = [
  replicated(),
  {
    revisionHistoryLimit: count,
    updateStrategy: strategy(
      ({ maxSurge = 0, maxUnavailable = 1 }: Steps) => [
        { "maxSurge? maxUnavailable?": countOrShare },
        isZero(maxSurge) === isZero(maxUnavailable) &&
          "must have exactly one of maxSurge and maxUnavailable at 0; they are 0 and 1 by default",
      ],
      false,
    ),
  },
];

const statefulSet: Rule = ({
  volumeClaimTemplates = [],
}: {
  volumeClaimTemplates?: { metadata?: Fields }[];
}) => [
  replicated(podTemplate(volumeClaimTemplates.map(({ metadata = {} }) => metadata))),
  {
    serviceName: label,
    ordinals: { start: count },
    updateStrategy: strategy({ partition: count }),
    persistentVolumeClaimRetentionPolicy: { "whenDeleted whenScaled": oneOf("Retain", "Delete") },
    volumeClaimTemplates: each({ "spec!": claimSpec }),
  },
];

/** Its selector and its template's labels default to each other's. */
const replicationController: Rule = ({
  selector = {},
  template,
}: {
  selector?: Labels;
  template?: Template;
}) => [
  { "replicas minReadySeconds": count, selector: labels, "template!": [podTemplate(), keepsRunning] },
  Object.keys({ ...selector, ...template?.metadata?.labels }).length === 0 && at(["selector"], "is required"),
  selectsTemplate({ matchLabels: selector }, template),
];

interface JobSpec extends WorkloadSpec {
  readonly completionMode?: string;
  readonly completions?: number;
  readonly parallelism?: number;
  readonly manualSelector?: boolean;
  readonly backoffLimitPerIndex?: number;
  readonly podFailurePolicy?: object;
}

const failureRule = ({ template, backoffLimitPerIndex }: JobSpec): Rule => [
  exactlyOneOf("onExitCodes onPodConditions"),
  {
    "action!": (action: string) =>
      action === "FailIndex" &&
      backoffLimitPerIndex === undefined &&
      "may be FailIndex only with backoffLimitPerIndex",
    onExitCodes: ({ operator }: Fields) => ({
      "operator!": anything,
      "containerName?": (name: string) =>
        ![...(template?.spec?.containers ?? []), ...(template?.spec?.initContainers ?? [])].some(
          (one) => one.name === name,
        ) && "must be the name of one of the Pod's containers",
      "values!": (codes: readonly number[]) => [
        operator === "In" && codes.includes(0) && "must not have 0 when operator is In",
        codes.some((code, index) => code <= (codes[index - 1] ?? -Infinity)) && "must be in rising order",
      ],
    }),
    onPodConditions: each({ "type!": qualifiedName, status: oneOf("True", "False", "Unknown") }),
  },
];

const job: Rule = (spec: JobSpec) => {
  const restartPolicy = spec.template?.spec?.restartPolicy ?? "";
  const allowed = spec.podFailurePolicy ? ["Never"] : ["OnFailure", "Never"];
  const because = spec.podFailurePolicy ? "with a podFailurePolicy" : "in a Job";
  return [
    {
      "parallelism completions activeDeadlineSeconds backoffLimit ttlSecondsAfterFinished": count,
      "backoffLimitPerIndex maxFailedIndexes": count,
      "template!": podTemplate(),
      "completionMode? podReplacementPolicy?": anything,
      podFailurePolicy: { rules: each(failureRule(spec)) },
      podReplacementPolicy: spec.podFailurePolicy && oneOf("Failed"),
      maxFailedIndexes:
        spec.backoffLimitPerIndex === undefined && "may be set only with backoffLimitPerIndex",
      successPolicy: { "rules!": anything },
    },
    spec.template?.spec &&
      !allowed.includes(restartPolicy) &&
      at(["template", "spec", "restartPolicy"], `must be ${allowed.join(" or ")} ${because}`),
    spec.completionMode === "Indexed"
      ? [
          spec.parallelism !== undefined && needs("completions", "when completionMode is Indexed"),
          { parallelism: between(0, 100_000), maxFailedIndexes: between(0, spec.completions ?? 1) },
        ]
      : { "backoffLimitPerIndex successPolicy": "may be set only when completionMode is Indexed" },
  ];
};

const jobSelector: Rule = ({ manualSelector, selector: given, template }: JobSpec) => {
  if (manualSelector) return [{ "selector!": selector }, given && selectsTemplate(given, template)];
  const isOwn = Object.keys(given?.matchLabels ?? {}).some(
    (key) => !/(^|\/)(job-name|controller-uid)$/.test(key),
  );
  return isOwn && at(["selector"], "is made by the server: leave it out, or set manualSelector");
};

const nameOfAtMost = (length: number, reason: string): Rule => ({
  metadata: {
    name: (name: string) => name.length > length && `must have at most ${length} characters, ${reason}`,
  },
});

export const workloadKinds: Readonly<Record<string, Rule>> = {
  Pod: {
    "spec!": [
      podSpec(),
      {
        "containers initContainers": each({
          image: (image: string) => image !== image.trim() && "must not start or end with a space",
        }),
      },
    ],
  },
  PodTemplate: { "template!": podTemplate() },
  Deployment: { "spec!": deployment },
  ReplicaSet: { "spec!": replicated() },
  DaemonSet: { "spec!": daemonSet },
  StatefulSet: { "spec!": statefulSet },
  ReplicationController: { "spec!": replicationController },
  Job: [
    { "spec!": [job, jobSelector] },
    (object: Fields): Rule =>
      !valueAt(object, ["spec", "manualSelector"]) && nameOfAtMost(63, "since it becomes a label's value"),
  ],
  CronJob: [
    nameOfAtMost(52, "since the names of its Jobs are 11 longer"),
    {
      "spec!": {
        "schedule!": schedule,
        "timeZone?": timeZone,
        "startingDeadlineSeconds successfulJobsHistoryLimit failedJobsHistoryLimit": count,
        "jobTemplate!": {
          "spec!": [
            job,
            { "selector manualSelector": "must not be set: each Job gets a selector of its own" },
          ],
        },
      },
    },
  ],
  PodDisruptionBudget: {
    spec: [
      atMostOneOf("minAvailable maxUnavailable"),
      { "minAvailable? maxUnavailable?": countOrShare, selector, "unhealthyPodEvictionPolicy?": anything },
    ],
  },
  ControllerRevision: { "data!": anything, revision: atLeast(0) },
};
