import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "crdkit";
import { ConfigMap } from "crdkit/k8s";
import { resourcePath } from "../../src/client/paths.js";
import type { Random } from "../conformance/random.js";
import type { ChildAudit } from "./children.js";
import { settingsCount, widgetInput, inParallel } from "./support.js";
import { Widget } from "./subject.js";

const foreignFinalizer = "other.example.com/finalizer";
/** One widget in so many has children and a disk. */
const ownerEvery = 8;

/** What other parties have put on an object, and expect to find there. */
interface Belongings {
  uid: string;
  finalizer: boolean;
  audit?: string;
}

/** Users and other controllers. They reach the server directly, and take turns on each name. */
export class Churn {
  changes = 0;
  recreations = 0;
  /** Each time that something of theirs was lost or put back. */
  readonly losses: string[] = [];
  /** The uids whose finalizers were stripped, so that no clean-up can be expected. */
  readonly forced = new Set<string>();
  /** The uids that were deleted, whether or not they have gone yet. */
  readonly deleted = new Set<string>();
  readonly #belongings = new Map<string, Belongings>();
  readonly #busy = new Set<number>();

  constructor(
    private readonly client: Client,
    private readonly namespace: string,
    private readonly count: number,
    private readonly random: Random,
    private readonly children: ChildAudit,
  ) {}

  /** Creates the objects that are missing, and lets go of those that only wait for the foreign finalizer. */
  async replenish() {
    const objects = new Map((await this.list()).map((object) => [object.metadata.name, object]));
    await inParallel(this.count, async (i) => {
      const object = objects.get(`widget-${i}`);
      this.#inspect(`widget-${i}`, object);
      if (!object || object.metadata.deletionTimestamp) await this.#changeOne(i);
    });
  }

  list(): Promise<any[]> {
    return this.client.list(Widget, { namespace: this.namespace });
  }

  /** A few changes to one object in quick succession, so that they race with the operator's writes. */
  async burst() {
    const { random, client, namespace } = this;
    if (random.chance(0.01)) {
      const name = `settings-${random.below(settingsCount)}`;
      await client.patch(ConfigMap, { name, namespace }, { data: { value: String(++this.changes) } });
    }
    const i = random.chance(0.3)
      ? ownerEvery * random.below(this.count / ownerEvery)
      : random.below(this.count);
    if (this.#busy.has(i)) return;
    this.#busy.add(i);
    for (let left = 1 + random.below(4); left > 0; left--) {
      await this.#changeOne(i);
      await sleep(random.below(60));
    }
    this.#busy.delete(i);
  }

  async #changeOne(i: number) {
    const { client, random } = this;
    const ref = widgetInput(this.namespace, i).metadata;
    const object: any = await client.get(Widget, ref);
    const mine = this.#inspect(ref.name, object);
    const size = ++this.changes;
    if (!object) return this.#create(i, size);

    const roll = random.below(100);
    if (object.metadata.deletionTimestamp || (roll < 15 && mine.finalizer)) {
      await client.removeFinalizer(Widget, ref, foreignFinalizer);
      mine.finalizer = false;
    } else if (roll < 15) {
      const { resourceVersion, finalizers = [] } = object.metadata;
      const metadata = { resourceVersion, finalizers: [...finalizers, foreignFinalizer] };
      mine.finalizer = await client.patch(Widget, ref, { metadata }).then(Boolean, unless(409));
    } else if (roll < 35) {
      mine.audit = String(size);
      await client.patchStatus(
        Widget,
        ref,
        Widget.status().setCondition({ type: "Audit", status: mine.audit }) as never,
      );
    } else if (roll < 75) {
      const from = performance.now();
      this.children.written(await client.patch(Widget, ref, { spec: { size, ...this.#names(i) } }), from);
    } else {
      if (!(await this.#delete(object)) || roll < 88) return;
      this.forced.add(mine.uid);
      await client.patch(Widget, ref, { metadata: { finalizers: null } }).catch(unless(404));
      this.recreations++;
      await this.#create(i, size);
    }
  }

  /** The server overlooks a first finalizer that lands while it is deleting, unless the deletion names a version. */
  async #delete(object: any): Promise<boolean> {
    const { finalizers, resourceVersion, namespace, name, uid } = object.metadata;
    const path = resourcePath(Widget["~descriptor"], { namespace, name });
    const policies = ["Background", "Foreground", "Orphan"] as const;
    const propagationPolicy = object.spec.names ? this.random.pick(policies) : "Background";
    const body = { propagationPolicy, preconditions: finalizers?.length ? {} : { resourceVersion } };
    const from = performance.now();
    if (!(await this.client.request({ method: "DELETE", path, body }).then(Boolean, unless(409))))
      return false;
    this.deleted.add(uid);
    this.children.written(object, from, propagationPolicy);
    return true;
  }

  /** "main" is always wanted. The others come, go and come back. */
  #names(i: number) {
    if (i % ownerEvery !== 0) return {};
    return { names: ["main", ...["a", "b", "c"].filter(() => this.random.chance(0.5))] };
  }

  async #create(i: number, size: number) {
    const { metadata, spec } = widgetInput(this.namespace, i, size);
    const from = performance.now();
    const object: any = await this.client.create(Widget, { metadata, spec: { ...spec, ...this.#names(i) } });
    this.children.written(object, from);
    this.#belongings.set(metadata.name, { uid: object.metadata.uid, finalizer: false });
  }

  #inspect(name: string, object: any): Belongings {
    const mine = this.#belongings.get(name) ?? { uid: "", finalizer: false };
    if (mine.finalizer !== Boolean(object?.metadata.finalizers?.includes(foreignFinalizer)))
      this.losses.push(`${name}: the foreign finalizer was ${mine.finalizer ? "dropped" : "put back"}`);
    const audit = object?.status?.conditions?.find(({ type }) => type === "Audit")?.status;
    if (object && audit !== mine.audit)
      this.losses.push(`${name}: the foreign condition is ${audit}, not ${mine.audit}`);
    return mine;
  }
}

function unless(code: number) {
  return (error: any) => {
    if (error.code !== code) throw error;
    return false;
  };
}
