import type { Logger } from "../base/logger.js";
import { later } from "../base/timers.js";
import type { Store } from "../cache/store.js";
import { usageOf } from "../cache/usage.js";
import type { Engine } from "../engine/engine.js";

const large = 16 * 2 ** 20;
const littleRead = 0.1;
const interval = 10 * 60_000;
const whileIdle = 2_000;

/** Says once of each kind that is large and little read that it need not be cached whole. */
export class CacheAdvisor {
  private readonly candidates = new Set<Store>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly log: Logger,
  ) {}

  start(): void {
    const { cache, sources, controllers } = this.engine;
    const handled = Array.from(controllers.values(), ({ store }) => store);
    for (const store of cache.all())
      if (!store.loaded && !handled.includes(store) && !sources.isIndexed(store)) this.candidates.add(store);
    void this.look();
  }

  stop(): void {
    clearTimeout(this.timer);
    this.candidates.clear();
  }

  private async look(): Promise<void> {
    const { queue, controllers } = this.engine;
    // Only once the handlers have run is it known what they read. On a standby they never have.
    await queue.drained();
    // The first of each kind stands for the others.
    const workers = [...controllers.values()].flatMap((controller) => {
      const [first] = controller.all();
      return first ?? [];
    });
    const hasRun = workers.length > 0 && workers.every(({ state }) => state.ready);
    if (this.candidates.size === 0) return;
    this.timer = later(hasRun ? interval : whileIdle, () => void this.look()).unref();
    if (!hasRun) return;
    for (const store of this.candidates) {
      const { objects, bytes, bytesRead } = usageOf(store);
      if (bytes < large || bytesRead > bytes * littleRead) continue;
      const { kind, plural } = store.descriptor;
      this.candidates.delete(store);
      this.log.warn(
        { kind, objects, bytes, bytesRead },
        `${plural} take ${Math.round(bytes / 2 ** 20)} MiB of memory, and handlers read little of that. ` +
          `To cache only what is read, declare them as ${kind}.onDemand(), and read them with load.`,
      );
    }
  }
}
