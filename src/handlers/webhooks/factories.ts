import type { Duration } from "../../base/duration.js";
import type { Logger } from "../../base/logger.js";
import type { Client } from "../../client/client.js";
import type { Kind, KindTypes } from "../../schema/kind.js";
import type { LabelFilter } from "../../schema/labels.js";
import type { KubernetesObject, Stored } from "../../schema/object.js";
import type { MergePatch, NoExtra } from "../../schema/status/result.js";
import type { Awaitable } from "../factories.js";
import type { ValueAt } from "../field-path.js";
import type { Handler } from "../options.js";

/** What a request does to the object. */
export type Operation = "CREATE" | "UPDATE" | "DELETE";

/** Who sent a request, as the API server authenticated them. */
export interface User {
  readonly username: string;
  readonly uid?: string;
  readonly groups: readonly string[];
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

export interface WebhookTools {
  /** Its lines name the handler and the object. */
  readonly log: Logger;
  /** Aborts when the handler's time is up. */
  readonly signal: AbortSignal;
  readonly client: Client;
}

/** A path is checked up to its first list position. */
type CheckedPath<Resource, Path> = [
  ValueAt<Resource, Path extends `${infer List}[${string}` ? List : Path>,
] extends [never]
  ? `${Path & string} is not in the schema`
  : Path;

/** What `onValidate` and `onMutate` handlers are called with. */
export interface AdmissionContext<Resource = KubernetesObject> extends WebhookTools {
  /** The object as it would be stored; for a deletion, as it is. A new one may not have its name yet. */
  readonly object: Resource;
  /** The stored object. Undefined for a creation. */
  readonly old: Stored<Resource> | undefined;
  readonly operation: Operation;
  /** Which of the handler's `subresources` is written. Undefined for the object itself. */
  readonly subresource?: string | undefined;
  readonly user: User;
  /** True if nothing will be stored, and so the handler must change nothing anywhere. */
  readonly dryRun: boolean;
  /** Shows the client a warning, whether the request is refused or not. */
  readonly warn: (message: string) => void;
  /** Refuses the request once the handler has returned. Call it for each reason, with the field's path if any. */
  readonly deny: {
    (message: string): void;
    <const Path extends string>(path: CheckedPath<Resource, Path>, message: string): void;
  };
}

/** The options of `onValidate` and `onMutate`. */
export interface AdmissionOptions<Allowed extends Operation = Operation> {
  /** Lower-case letters, digits and "-". It becomes part of the webhook's name, which clients see. */
  readonly id: string;
  /** Default: `["CREATE", "UPDATE"]`. */
  readonly operations?: readonly Allowed[];
  /**
   * Also see updates through these, such as `["scale"]` for `kubectl scale` and autoscalers. The handler still gets
   * the whole object. For `scale` that is read from the server, which takes the right to `get` it. Default: none.
   */
  readonly subresources?: readonly ("scale" | "status" | (string & {}))[];
  /** Only objects that have these labels, before or after the change. Default: all. */
  readonly labels?: LabelFilter;
  /** What becomes of a request when the handler throws, is too slow or cannot be reached. Default: `"Fail"`. */
  readonly failurePolicy?: "Fail" | "Ignore";
  /** How long the API server waits, from 1s to 30s. The handler gets nine tenths of it. Default: 10s. */
  readonly timeout?: Duration;
  /**
   * Also see updates that change only finalizers or this operator's state annotation. Denying those can leave
   * an object that cannot be deleted. Default: false.
   */
  readonly bookkeeping?: boolean;
}

/** `Kind.onValidate`. It returns nothing, so that `return false` cannot be mistaken for a denial. */
export type ValidateFactory<T extends KindTypes> = (
  options: AdmissionOptions,
  fn: (context: AdmissionContext<T["object"]>) => Awaitable<void>,
) => Handler;

/** `Kind.onMutate`. */
export type MutateFactory<T extends KindTypes> = <const R extends Awaitable<void | MergePatch<T["input"]>>>(
  options: AdmissionOptions<"CREATE" | "UPDATE">,
  fn: ((context: AdmissionContext<T["object"]>) => R) & NoExtra<R, T["input"], T["object"]["kind"]>,
) => Handler;

/** What an `onConvert` handler is called with. */
export interface ConversionContext<Resource = KubernetesObject> extends WebhookTools {
  readonly object: Resource;
}

type Entries = Readonly<Record<string, string | null | undefined>>;

/** Lets an optional field be copied as it is, also under `exactOptionalPropertyTypes`. */
type Copied<Value> = unknown extends Value
  ? unknown
  : Value extends readonly (infer Item)[]
    ? readonly Copied<Item>[]
    : Value extends Date | Uint8Array
      ? Value
      : {
          readonly [Key in keyof Value]:
            Copied<Value[Key]> | (object extends Pick<Value, Key> ? undefined : never);
        };

/** Each top-level field must be named, so that none is lost by being forgotten. */
type Converted<Input> = {
  readonly [Field in Exclude<keyof Input, keyof KubernetesObject>]: Copied<Input[Field]> | undefined;
} & {
  /** Merged into the object's own; null removes an entry. */
  readonly metadata?: { readonly labels?: Entries; readonly annotations?: Entries };
};

type SameKind<
  From extends KindTypes,
  To extends KindTypes,
> = To["object"]["kind"] extends From["object"]["kind"]
  ? unknown
  : `to must be another version of ${From["object"]["kind"]}`;

/** `Kind.onConvert`. */
export type ConvertFactory<T extends KindTypes> = <
  To extends KindTypes,
  const R extends Awaitable<Converted<To["input"]>>,
>(
  options: { /** The class of the version to convert to. */ readonly to: Kind<To> & SameKind<T, To> },
  fn: ((context: ConversionContext<T["object"]>) => R) &
    NoExtra<R, Converted<To["input"]>, T["object"]["kind"]>,
) => Handler;
