import { valueAt } from "../../src/base/json.js";
import { ListWatch } from "../../src/client/list-watch.js";
import { resourcePath } from "../../src/client/paths.js";
import type { Transport } from "../../src/client/transport.js";
import type { Descriptor } from "../../src/schema/kind.js";
import type { Stored } from "../../src/schema/object.js";

const descriptor: Descriptor = {
  apiVersion: "bench.example.com/v1",
  kind: "Widget",
  plural: "widgets",
  namespaced: true,
  schema: {},
};
const creators = 16;

/** Calls `create` for each number below `count`, several at a time. */
export async function createEach(count: number, create: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const creator = async (): Promise<void> => {
    while (next < count) await create(next++);
  };
  await Promise.all(Array.from({ length: creators }, creator));
}

/** The widgets of one namespace, and a watch that tells when a subject has given them their status. */
export class Widgets {
  count = 0;
  /** The number of the latest run, which decides the status that subjects write. */
  run = 0;
  readonly #transport: Transport;
  /** The names of those whose status is the latest run's. */
  readonly #upToDate = new Set<string>();
  #onUpToDate = (): void => {};

  constructor(
    transport: Transport,
    readonly namespace: string,
    private readonly payloadLength: number,
  ) {
    this.#transport = transport;
  }

  /** Creates the first widgets, and starts the watch. */
  async fill(count: number): Promise<void> {
    await createEach(count, () => this.create());
    await new Promise<void>((watching, failed) => {
      const selection = { namespace: this.namespace, signal: new AbortController().signal };
      new ListWatch(this.#transport, descriptor, selection, {
        known: () => [],
        event: (_type, object) => this.#observe(object),
        watching,
        failed,
      });
    });
  }

  async create(): Promise<void> {
    const size = this.count++;
    const name = `widget-${size}`;
    const { apiVersion, kind } = descriptor;
    await this.#transport.request({
      method: "POST",
      path: resourcePath(descriptor, { namespace: this.namespace }),
      body: {
        apiVersion,
        kind,
        metadata: { name },
        spec: { size, payload: name.padEnd(this.payloadLength, "x") },
      },
    });
  }

  /** Makes every status out of date for the subjects that start from now on. */
  nextRun(): void {
    this.run++;
    this.#upToDate.clear();
  }

  get areUpToDate(): boolean {
    return this.#upToDate.size === this.count;
  }

  upToDate(): Promise<void> {
    return new Promise((resolve) => (this.areUpToDate ? resolve() : (this.#onUpToDate = resolve)));
  }

  #observe(widget: Stored): void {
    if (valueAt(widget, ["status", "phase"]) !== `Run${this.run}`) return;
    this.#upToDate.add(widget.metadata.name);
    if (this.areUpToDate) this.#onUpToDate();
  }
}
