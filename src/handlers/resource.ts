import type { ZodType } from "zod";
import { isRecord, setOwn } from "../base/json.js";
import { checkOptions } from "../base/options.js";
import type { Descriptor, Kind, KindTypes } from "../schema/kind.js";
import { registerKind } from "../schema/loaded-kinds.js";
import { formatPath } from "../schema/problem.js";
import { validateObject } from "../schema/validate.js";
import { toWire } from "../schema/wire.js";
import { zodSchema } from "../schema/zod.js";
import type { Handled } from "./context.js";
import { defineHandler, type AnyOptions } from "./define.js";
import type { Definition } from "./definition.js";
import { defineExternal, type AnyActions, type AnyExternalOptions } from "./external.js";
import type { ExternalFactory, HandlerFactory } from "./factories.js";
import { defineIndex, type Index, type IndexOptions } from "./indices.js";
import type { OnDemandClass } from "./on-demand.js";
import type { Handler } from "./options.js";
import { defineReport, type ReportReadyOptions } from "./report-ready.js";
import { narrow, type Scope } from "./scope.js";
import { defineAdmission, defineConversion, type Admission, type Conversion } from "./webhooks/define.js";
import type {
  AdmissionOptions,
  ConvertFactory,
  MutateFactory,
  ValidateFactory,
} from "./webhooks/factories.js";

/** One reason why the API server would refuse a value, or drop part of it. */
export interface ValidationProblem {
  /** Such as `spec.ports[0].name`. */
  readonly path: string;
  readonly message: string;
}

/** `unknown` if the kind has conditions; otherwise a sentence for the compiler to show. */
type Reportable<T extends KindTypes> = "conditions" extends keyof T["status"]
  ? unknown
  : "reportReady needs status.conditions in the schema";

/** What every generated class can do. */
export interface ResourceStatics<T extends KindTypes> extends Kind<T> {
  /** Makes plain wire JSON, with apiVersion and kind filled in. Defaults are left to the server. */
  new (input: T["input"]): T["object"];

  /** The kind's schema as zod, built on first use. */
  readonly schema: ZodType<T["object"], T["input"]>;
  /** Whether a value has this kind's apiVersion and kind. It also narrows in `find` and `filter`. */
  readonly is: <Value>(value: Value) => value is Value & T["object"];
  /** Empty if the server would accept the value and prune nothing. With `old`, it is judged as an update. */
  validate(value: unknown, options?: { readonly old?: unknown }): ValidationProblem[];
  /** The same kind, narrowed so that less is watched. It goes wherever the class does. */
  where(scope: Scope): ResourceClass<T>;
  /** The same kind, for a cluster that may lack it. Reads then miss, and `installed` says so. It goes wherever the class does. */
  optional(): ResourceClass<T>;
  /** The same kind, of which only the metadata is watched. `load` fetches the objects that a handler asks for. */
  onDemand(): OnDemandClass<T>;
  /** A way to find cached objects of this kind by a key. */
  index(options: IndexOptions<Handled<T["object"]>>): Index<T["object"]>;

  /** Runs once per object, the first time that its filters pass, however late. */
  readonly onCreate: HandlerFactory<T, "onCreate">;
  /** Runs when `field` differs from what this handler last saw. At first sight it records and does not run. */
  readonly onUpdate: HandlerFactory<T, "onUpdate">;
  /** Runs before the object goes. A finalizer holds the object until the handler succeeds. */
  readonly onDelete: HandlerFactory<T, "onDelete">;
  /** Runs once per process for each object that was already there. */
  readonly onResume: HandlerFactory<T, "onResume">;
  /** Runs for each raw watch event, and is never retried. */
  readonly onEvent: HandlerFactory<T, "onEvent">;
  /**
   * Runs at start, when its filters begin to pass, when `field` or anything that it read changes, and
   * when someone else changes a status field that it wrote. It stores nothing on the object.
   */
  readonly reconcile: HandlerFactory<T, "reconcile">;
  /** Runs `every` so often, or at the times that `cron` names. */
  readonly timer: HandlerFactory<T, "timer">;
  /** Runs beside the other handlers for the object's life, until `signal` aborts. */
  readonly daemon: HandlerFactory<T, "daemon">;
  /** Keeps something outside the cluster in step with the object, and removes it with the object. */
  readonly external: ExternalFactory<T>;
  /** Keeps one condition, by default `Ready`, true to how the other handlers stand. */
  reportReady(this: Reportable<T>, options?: ReportReadyOptions): Handler;

  /** A webhook that judges each write before it is stored. It can `deny` and `warn`. */
  readonly onValidate: ValidateFactory<T>;
  /** A webhook that changes each write before it is stored. It returns the changed object, or a part to merge. */
  readonly onMutate: MutateFactory<T>;
  /** A webhook that turns an object of this version into one of another. It returns all fields but metadata. */
  readonly onConvert: ConvertFactory<T>;
}

/** What a generated class can do if its kind has a status. */
export interface StatusStatics<Builder> {
  /** An empty builder, to describe changes to the status. */
  status(): Builder;
}

/** The base of a generated class. */
export type ResourceClass<T extends KindTypes> = ResourceStatics<T> &
  ("builder" extends keyof T ? StatusStatics<T["builder"]> : unknown);

/** Makes the base of a generated class. All behaviour lives here, so generated files hold only types and data. */
export function Resource<T extends KindTypes>(
  descriptor: Descriptor,
  Builder?: new () => T["builder"],
): ResourceClass<T> {
  registerKind(descriptor);
  return defineClass(descriptor, Builder, {}) as unknown as ResourceClass<T>;
}

function defineClass(
  descriptor: Descriptor,
  Builder: (new () => unknown) | undefined,
  scope: Scope,
  { optional = false, onDemand = false } = {},
): Kind {
  const { apiVersion, kind, plural, namespaced } = descriptor;
  const factory = (type: Definition["type"]) => (options: AnyOptions, run: Definition["run"]) =>
    defineHandler(Base, type, options, run);
  const admission = (type: Admission["type"]) => (options: AdmissionOptions, run: Admission["run"]) =>
    defineAdmission(Base, type, options, run);

  class Base {
    static readonly apiVersion = apiVersion;
    static readonly kind = kind;
    static readonly plural = plural;
    static readonly namespaced = namespaced;
    static readonly "~descriptor" = descriptor;
    static readonly "~scope" = scope;
    static readonly "~optional" = optional;
    static readonly "~onDemand" = onDemand;

    static readonly is = (value: unknown): boolean =>
      isRecord(value) && value.apiVersion === apiVersion && value.kind === kind;

    static readonly validate = (value: unknown, { old }: { old?: unknown } = {}): ValidationProblem[] =>
      validateObject(descriptor, value, { old }).map(({ path, message }) => ({
        path: formatPath(path),
        message,
      }));

    static readonly where = (narrower: Scope): Kind => {
      checkOptions(`${kind}.where`, narrower, { labels: true, namespaces: true });
      return defineClass(descriptor, Builder, narrow(scope, narrower), { optional, onDemand });
    };
    static readonly optional = (): Kind =>
      defineClass(descriptor, Builder, scope, { optional: true, onDemand });
    static readonly onDemand = (): Kind =>
      defineClass(descriptor, Builder, scope, { optional, onDemand: true });

    static readonly status = Builder && ((): unknown => new Builder());
    static readonly index = (options: IndexOptions<unknown>): Index => defineIndex(Base, options);
    static readonly onCreate = factory("onCreate");
    static readonly onUpdate = factory("onUpdate");
    static readonly onDelete = factory("onDelete");
    static readonly onResume = factory("onResume");
    static readonly onEvent = factory("onEvent");
    static readonly reconcile = factory("reconcile");
    static readonly timer = factory("timer");
    static readonly daemon = factory("daemon");
    static readonly external = (options: AnyExternalOptions, actions: AnyActions): Definition =>
      defineExternal(Base, options, actions);
    static readonly reportReady = (options?: ReportReadyOptions): Definition => defineReport(Base, options);
    static readonly onValidate = admission("onValidate");
    static readonly onMutate = admission("onMutate");
    static readonly onConvert = (options: { to: Kind }, run: Conversion["run"]): Conversion =>
      defineConversion(Base, options, run);

    static get schema(): ZodType {
      return zodSchema(descriptor);
    }

    /** Watched objects are never converted, so `instanceof` goes by content. */
    static [Symbol.hasInstance](value: unknown): boolean {
      return Base.is(value);
    }

    constructor(input: object) {
      const fields = { apiVersion, kind, metadata: {}, ...(toWire(input) as object) };
      for (const [name, value] of Object.entries(fields))
        setOwn(this as Record<string, unknown>, name, value);
    }
  }
  return Base;
}
