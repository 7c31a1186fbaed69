import type { BackoffRange } from "../base/backoff.js";
import { isRecord } from "../base/json.js";
import type { Kind } from "../schema/kind.js";
import type { LabelFilter } from "../schema/labels.js";
import type { KubernetesObject, Stored } from "../schema/object.js";
import type { ErrorDetails } from "./context.js";
import type { Handler, OptionsOfType } from "./options.js";
import type { RunContext, RunReads } from "./run-context.js";
import type { Schedule } from "./schedule.js";
import { isKind } from "./scope.js";

/** A context as the engine makes it, with the kind's types left out. */
export type AnyContext = RunContext<KubernetesObject, KubernetesObject, KubernetesObject>;
export type AnyReads = RunReads<KubernetesObject, KubernetesObject>;

/** What crdkit's own composite handlers may ask of the engine, beyond what the context offers. */
export interface RunControl {
  now(): number;
  /** When `create` was last called for this object, if its outcome has not been observed yet. */
  createdAt(): number | undefined;
  /** Stores `createdAt` on the object, so that it outlives the process. */
  saveCreatedAt(time: number | undefined): Promise<void>;
  /**
   * Call it just before an act that cannot be taken back. It reads the object from the server, and rejects
   * unless the run has seen the object as it is, and may still act. With `reads`, all that
   * the run has read is confirmed too.
   */
  confirm(action: string, options?: { readonly reads: boolean }): Promise<void>;
  /** Whether `field`, or what was read, has changed since `saveInputs`. True if nothing is saved. */
  inputsChanged(): boolean;
  /** Stores on the object what this run has seen, or drops what is stored. */
  saveInputs(known: boolean): Promise<void>;
  /** Deletes the object's children that the garbage collector cannot reach. */
  removeChildrenElsewhere(): Promise<void>;
}

/** A handler as the engine sees it: checked, with defaults filled in and durations in milliseconds. */
export interface Definition extends Handler {
  readonly type: keyof OptionsOfType<unknown>;
  /**
   * Where the public `type` does not say how it behaves:
   * - `cron`: a timer with a `schedule`.
   * - `report`: from `reportReady`.
   * - `sweep`: prunes while the filters do not pass, for `prune: "always"`.
   */
  readonly variant: "cron" | "report" | "sweep" | undefined;
  /** Names its record in the stored state, and so never changes between releases. */
  readonly key: string;
  readonly formerKeys: readonly string[];
  /** Undefined stands for the default: the labels, and all top-level fields but status and metadata. */
  readonly fields: readonly (readonly string[])[] | undefined;
  /** Whether `field` was a lone path, so that `old` is that path's value. */
  readonly loneField: boolean;

  readonly labels: LabelFilter | undefined;
  readonly annotations: LabelFilter | undefined;
  readonly when: ((context: AnyReads & { readonly object: Stored }) => unknown) | undefined;
  readonly done: ((object: Stored) => unknown) | undefined;
  /** The status field whose presence `done` tests, if `done` is the default. */
  readonly doneField: string | undefined;
  readonly after: readonly Definition[];
  /** Those of the option `owns`, and then those of `ownsElsewhere`. */
  readonly owns: readonly Kind[];
  readonly ownsElsewhere: readonly Kind[];
  readonly recreate: readonly Kind[];
  readonly reads: readonly Kind[];

  readonly retries: number;
  readonly backoff: BackoffRange;
  readonly timeout: number;
  readonly every: number | undefined;
  readonly schedule: Schedule | undefined;
  readonly concurrency: number;
  readonly idle: number;
  readonly initialDelay: number;
  readonly optional: boolean;
  readonly prune: boolean | "always";
  /** What is allowed in its options but probably not meant, for the log. */
  readonly warnings: readonly string[];

  readonly run: (context: AnyContext, control: RunControl) => unknown;
  readonly onError: ((context: AnyContext & ErrorDetails) => unknown) | undefined;
  /** The delete handler that goes with an `external` one. They share a key, and so a record. */
  readonly cleanup?: Definition | undefined;
}

export function isHandler(value: unknown): value is Handler {
  return isRecord(value) && isKind(value.kind) && typeof value.run === "function";
}

/** The others are companions, which borrow the id of the handler that they serve. */
export function isUsersOwn({ key, type, id, variant }: Definition): boolean {
  return variant === "report" || (key === `${type}/${id}` && variant !== "sweep");
}

/** The name of the method that made the handler, or `prune` for the companion of `prune: "always"`. */
export function typeOf({
  type,
  variant,
}: Pick<Handler, "type"> & Partial<Pick<Definition, "variant">>): string {
  return variant === "report" ? "reportReady" : variant === "sweep" ? "prune" : type;
}

/** `CertificateRequest.onCreate "ca"` */
export function describeHandler(handler: Handler & Partial<Pick<Definition, "variant">>): string {
  return `${handler.kind.kind}.${typeOf(handler)} ${JSON.stringify(handler.id)}`;
}
