import type { Logger } from "../base/logger.js";
import { later } from "../base/timers.js";
import { toError } from "../base/to-error.js";
import { findStatusField } from "../handlers/define.js";
import { describeHandler, type Definition } from "../handlers/definition.js";
import { compareSchemas } from "../schema/compare/index.js";
import type { Descriptor } from "../schema/kind.js";
import type { Schema } from "../schema/schema.js";
import type { Cluster } from "./cluster.js";

/** The server publishes a changed schema a moment after it ends the watches, so one look is not enough. */
const secondLook = 2_000;
const whileStopped = 10_000;

/** Compares a kind's generated schema with the one that the cluster serves, at start and when it may have changed. */
export class SchemaCheck {
  /** The first comparison has been made, or could not be. */
  done: boolean;
  /** The handlers whose `into` field the cluster would prune. */
  stopped: ReadonlySet<Definition> = new Set();

  private readonly log: Logger;
  private readonly cluster: Cluster;
  private summary = "";
  private timer: NodeJS.Timeout | undefined;
  private looksLeft = 0;
  private looking = false;
  private closed = false;

  constructor(
    private readonly descriptor: Descriptor,
    private readonly handlers: readonly Definition[],
    services: { readonly log: Logger; readonly cluster: Cluster },
    private readonly onChange: () => void,
  ) {
    this.log = services.log.child({ kind: descriptor.kind });
    this.cluster = services.cluster;
    // Built-in kinds only gain fields, and their schemas are megabytes.
    this.done = descriptor.builtIn === true;
  }

  /** Call it whenever a watch opens: a change to a CRD ends the watches of its kind. */
  run(): void {
    if (this.descriptor.builtIn) return;
    this.looksLeft = this.done ? 2 : 1;
    if (!this.looking) void this.look();
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
  }

  private async look(): Promise<void> {
    clearTimeout(this.timer);
    this.looksLeft--;
    this.looking = true;
    await this.compare();
    this.looking = false;
    if (this.closed || (this.looksLeft <= 0 && this.stopped.size === 0)) return;
    this.timer = later(this.looksLeft > 0 ? secondLook : whileStopped, () => void this.look());
  }

  private async compare(): Promise<void> {
    const before = this.stopped;
    try {
      const served = await this.cluster.servedSchema(this.descriptor);
      if (served) this.judge(served);
    } catch (thrown) {
      const fields = { error: toError(thrown).message };
      if (!this.closed) this.log.warn(fields, "cannot compare the generated schema with the cluster's");
    }
    const changed =
      !this.done || before.size !== this.stopped.size || [...before].some((h) => !this.stopped.has(h));
    this.done = true;
    if (changed) this.onChange();
  }

  private judge(served: Schema): void {
    const stopped = this.handlers.filter(
      ({ type, into }) => into !== undefined && type !== "onDelete" && !findStatusField(served, into),
    );
    for (const handler of stopped.filter((handler) => !this.stopped.has(handler))) {
      this.log.error(
        { handler: handler.id },
        `${describeHandler(handler)} is stopped: the installed CRD has no status.${handler.into}, so its result ` +
          "would be lost. Install the CRD that the code was generated from, or regenerate from the installed one.",
      );
    }
    this.stopped = new Set(stopped);

    const paths = compareSchemas(bodyOf(this.descriptor.schema), bodyOf(served)).map(({ path }) =>
      path.join("."),
    );
    const summary = [...new Set(paths)].slice(0, 10).join(", ");
    if (summary !== "" && summary !== this.summary) {
      this.log.info(
        { paths: summary },
        "the installed CRD differs from the generated schema; see `crdkit check --cluster`",
      );
    }
    this.summary = summary;
  }
}

/** The server publishes its own schemas for these three. */
function bodyOf(schema: Schema): Schema {
  const { apiVersion, kind, metadata, ...properties } = schema.properties ?? {};
  return { ...schema, properties };
}
