import { setImmediate } from "node:timers/promises";
import { pino } from "pino";
import type { Logger } from "../../base/logger.js";
import { toError } from "../../base/to-error.js";
import type { Feed } from "../../cache/feed.js";
import { clientOn } from "../../client/client.js";
import { NotFoundError } from "../../client/errors.js";
import { listAll, type Selection } from "../../client/list.js";
import type { StatusChange } from "../../client/status.js";
import type { KubeConfigSource } from "../../client/transport.js";
import type { Change } from "../../client/write.js";
import { Engine, type EngineOptions } from "../../engine/engine.js";
import type { Descriptor } from "../../schema/kind.js";
import type { Stored } from "../../schema/object.js";
import type { Schema } from "../../schema/schema.js";
import { ApiCluster } from "../api-cluster.js";
import type { OperatorDefinition } from "../definition.js";
import { Simulation } from "./simulation.js";

export interface SnapshotOptions extends Pick<EngineOptions, "observer" | "dryRun"> {
  readonly kubeConfig: KubeConfigSource | undefined;
  /** Default: silent. */
  readonly log?: Logger | undefined;
}

/**
 * An operator's own engine, on the cluster as it is at one moment. Each kind is listed once and never watched,
 * the clock stands still, no Event is posted, and every write goes to a simulation.
 */
export class Snapshot extends ApiCluster {
  readonly engine: Engine;
  readonly log: Logger;
  readonly simulation: Simulation;
  private readonly requests = new Set<Promise<unknown>>();

  constructor(definition: OperatorDefinition, { kubeConfig, log, ...options }: SnapshotOptions) {
    const { name } = definition;
    const simulation = new Simulation({ kubeConfig, userAgent: name });
    const client = clientOn(simulation, name, (request, send) =>
      this.engine.cache.clientWrite(request, send),
    );
    super(simulation, client, { post: () => {} }, name);
    const now = Date.now();
    const clock = { now: () => now, at: () => () => {} };
    this.simulation = simulation;
    this.log = log ?? pino({ level: "silent" });
    this.engine = new Engine({ ...definition, ...options, cluster: this, log: this.log, clock });
  }

  /** Resolves once all is listed, and the engine has nothing left to do. Rejects if the cluster cannot be reached. */
  async take(): Promise<void> {
    const { engine, requests } = this;
    engine.start();
    do {
      await Promise.all([...requests, engine.queue.drained()]);
      await setImmediate();
    } while (requests.size + engine.queue.waiting + engine.queue.working > 0);
  }

  async close(): Promise<void> {
    this.engine.stop();
    await this.simulation.close();
  }

  override watch(kind: Descriptor, selection: Selection, feed: Feed): { relist(): void } {
    const isSelected = (object: Stored | undefined): object is Stored =>
      object !== undefined && feed.covers(object);
    this.simulation.onChange((before, after) => {
      if (isSelected(after)) feed.event(isSelected(before) ? "MODIFIED" : "ADDED", after);
      else if (isSelected(before)) feed.event("DELETED", after ?? before);
    });
    void this.track(this.listOnce(kind, selection, feed));
    return {
      relist: () => {
        if (feed.failure) return feed.abandonLists();
        feed.listStarted();
        feed.listEnded(feed.version);
      },
    };
  }

  override servedSchema(kind: Descriptor): Promise<Schema | undefined> {
    const schema = super.servedSchema(kind);
    void this.track(schema.catch(() => {}));
    return schema;
  }

  override update(kind: Descriptor, latest: Stored, change: Change): Promise<Stored | undefined> {
    return this.simulation.author.exit(() => super.update(kind, latest, change));
  }

  override updateStatus(kind: Descriptor, latest: Stored, change: StatusChange): Promise<Stored | undefined> {
    return this.simulation.author.exit(() => super.updateStatus(kind, latest, change));
  }

  private async listOnce(kind: Descriptor, selection: Selection, feed: Feed): Promise<void> {
    feed.listStarted();
    try {
      const covered = (page: Stored[]): Stored[] => page.filter((object) => feed.covers(object));
      // One list finds the objects that have left the selector too.
      const labelSelector = feed.store.stickyFinalizers ? undefined : selection.labelSelector;
      const { objects, version } = await listAll(
        this.simulation,
        kind,
        { ...selection, labelSelector },
        covered,
      );
      for (const object of objects) feed.event("ADDED", object);
      feed.listEnded(version);
    } catch (error) {
      if (error instanceof NotFoundError) feed.freshnessChanged("absent");
      feed.failed(toError(error));
      // A missing right or CRD is an answer. Anything else means that there is none to be had.
      if (feed.isRefused) return;
      throw error;
    }
    feed.freshnessChanged("fresh");
    feed.watching();
  }

  /** One that rejects stays, for `take` to find. */
  private track(request: Promise<unknown>): Promise<unknown> {
    this.requests.add(request);
    return request.then(
      () => this.requests.delete(request),
      () => {},
    );
  }
}
