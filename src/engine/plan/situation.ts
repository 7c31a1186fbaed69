import type { Definition } from "../../handlers/definition.js";
import type { Stored } from "../../schema/object.js";
import type { Progress } from "./progress.js";
import type { State } from "./state.js";

/** What this process remembers about one handler and one object. */
export interface Memory {
  readonly progress: Progress | undefined;
  /** Since its last run began, something that it read or wrote has changed, or it was triggered. */
  readonly stale: boolean;
  /** A daemon that has not returned yet. */
  readonly running: boolean;
  /** When `field` last changed, for timers with `idle`. */
  readonly changedAt: number;
}

/** All that planning may depend on. Its functions give the same answer each time. */
export interface Situation {
  readonly handlers: readonly Definition[];
  /** The latest object, with the results that are still on their way to the server. */
  readonly object: Stored;
  readonly state: State;
  readonly now: number;
  readonly firstSeenAt: number;
  /** The object was there before this process began to handle it. */
  readonly preexisting: boolean;
  /** Whether the handler's filters pass. */
  passes(handler: Definition): boolean;
  /** Whether the handler's `done` holds. */
  isDone(handler: Definition): boolean;
  /** The digest of the handler's `field`. */
  input(handler: Definition): string;
  /** Whether a result of the handler is still on its way to the server. */
  awaitsWrite(handler: Definition): boolean;
  memory(handler: Definition): Memory;
}

export function isTerminating({ metadata }: Stored): boolean {
  return metadata.deletionTimestamp !== undefined;
}
