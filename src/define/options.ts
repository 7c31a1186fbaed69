import type { z } from "zod";
import type { RuleOptions } from "./constraints.js";
import type { PathTo } from "./paths.js";

/** What the objects of one version hold. */
export interface VersionSchemas {
  /** It is required in objects, unless it is `.optional()` or has a default. */
  readonly spec?: z.ZodType;
  /** It is always optional in objects, and is written through the status subresource. */
  readonly status?: z.ZodType;
  /** Other fields beside `spec` and `status`, as a ConfigMap has `data`. */
  readonly fields?: Readonly<Record<string, z.ZodType>>;
}

type ObjectOf<Schemas> = {
  readonly [Name in keyof Schemas & ("spec" | "status")]: z.output<Schemas[Name]>;
} & (Schemas extends { readonly fields: infer Fields }
  ? { readonly [Name in keyof Fields]: z.output<Fields[Name]> }
  : unknown);

type MetadataPath =
  `metadata.${"name" | "namespace" | "generation" | "creationTimestamp" | "deletionTimestamp"}`;

/** A column of `kubectl get`: the path of a field, or an object that says more. */
export type Column<Path extends string = string> =
  | Path
  | ({
      readonly description?: string;
      /** Above 0, it shows only with `-o wide`. */
      readonly priority?: number;
      /** Default: by the field's schema, or else `string`. */
      readonly type?: "string" | "integer" | "number" | "boolean" | "date";
      readonly format?: "int32" | "int64" | "float" | "double" | "byte" | "date" | "date-time" | "password";
    } & (
      | { readonly path: Path }
      | {
          /** The type of one of `status.conditions`. */
          readonly condition: string;
          /** Default: `status`. */
          readonly field?: "status" | "reason" | "message" | "lastTransitionTime";
        }
      | {
          /** For what a path cannot say, such as `.spec.hosts[0]`. It is not checked against the schema. */
          readonly jsonPath: string;
        }
    ));

/** The rest of a version, with paths that its schemas have. */
export interface VersionSettings<Schemas> {
  /** What an object of the kind is, for `kubectl explain` and the generated class. */
  readonly description?: string;
  /** Limits on objects' names. */
  readonly metadata?: { readonly name?: z.ZodType<string>; readonly generateName?: z.ZodType<string> };
  /** CEL rules on the whole object, which see its name, its spec and its status. */
  readonly rules?: readonly ({ readonly rule: string } & RuleOptions)[];
  /** By heading. Once there are any, `kubectl get` shows the age only if it is among them. */
  readonly columns?: Readonly<Record<string, Column<PathTo<ObjectOf<Schemas>, unknown> | MetadataPath>>>;
  /** Turns on `kubectl scale` and autoscalers. */
  readonly scale?: {
    readonly specReplicasPath: PathTo<ObjectOf<Schemas>, number> & `spec.${string}`;
    readonly statusReplicasPath: PathTo<ObjectOf<Schemas>, number> & `status.${string}`;
    /** A field with a selector as text. A HorizontalPodAutoscaler needs it. */
    readonly labelSelectorPath?: PathTo<ObjectOf<Schemas>, string>;
  };
  /** The fields that a field selector may name. */
  readonly selectableFields?: readonly PathTo<ObjectOf<Schemas>, string | number | boolean>[];
  /** Clients get a warning: this text, or the server's own. */
  readonly deprecated?: boolean | string;
}

/** What only one of several versions needs. */
export interface VersionRole {
  /** Objects are stored in this version. Exactly one of several has it. */
  readonly storage?: boolean;
  /** Default: true. */
  readonly served?: boolean;
}

/** What all versions of a kind share. */
export interface CrdIdentity {
  /** A domain of yours, such as `db.example.com`. */
  readonly group: string;
  readonly kind: string;
  /** Default: the kind in lower case, with an English plural ending. */
  readonly plural?: string;
  /** Default: the kind in lower case. */
  readonly singular?: string;
  /** Default: `Namespaced`. */
  readonly scope?: "Namespaced" | "Cluster";
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
  /** Of the CRD itself. */
  readonly labels?: Readonly<Record<string, string>>;
  /** Of the CRD itself. */
  readonly annotations?: Readonly<Record<string, string>>;
  /**
   * The Service of the operator whose `onConvert` handlers convert this kind; `port` defaults to 9443. With it, the API
   * server refuses what it cannot convert yet. Default: the operator sets `spec.conversion` when it starts.
   */
  readonly conversion?: { readonly service: string; readonly namespace: string; readonly port?: number };
}
