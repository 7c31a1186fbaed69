import { finalizer, type Replica } from "./replica.js";
import { timings, Widget, type Stage, type Subject } from "./subject.js";

/** How long the service takes to show a new disk. */
const showsAfter = 3_000;

/** A disk for each parent, in a service that shows new ones late and may fail after it has acted. */
export class External implements Subject {
  /** By the parent's uid. */
  readonly #disks = new Map<string, { size: number; createdAt: number }>();

  constructor(private readonly stage: Stage) {}

  handlers(replica: Replica) {
    const { server, require, clock } = this.stage;
    const observedAt = new Map<string, number>();
    const observe = async ({ object: { metadata } }) => {
      const disk = this.#disks.get(metadata.uid);
      const shown = disk && clock.now >= disk.createdAt + showsAfter ? { ...disk } : undefined;
      await replica.pause();
      observedAt.set(metadata.uid, server.revision);
      return shown;
    };
    const action = (terminating: boolean, act: (uid: string, size: number) => void) => (context: any) => {
      const { metadata, spec } = context.object;
      const confirms = (state: any) =>
        state?.metadata.uid === metadata.uid &&
        state.spec.size === spec.size &&
        Boolean(state.metadata.deletionTimestamp) === terminating &&
        (terminating || state.metadata.finalizers?.includes(finalizer));
      require("nothing is started without the Lease, or after the signal", replica.holdsLease &&
        !context.signal.aborted);
      require("an action outside rests on a fresh read", server
        .statesSince(observedAt.get(metadata.uid)!, "Widget", metadata.name)
        .some(confirms));
      act(metadata.uid, spec.size);
      return replica.pause();
    };
    return [
      Widget.external(
        { id: "disk", creationGrace: "10s", observe, ...timings },
        {
          create: action(false, (uid, size) => {
            require("nothing outside is made twice", !this.#disks.has(uid) || this.stage.stripped.has(uid));
            this.#disks.set(uid, { size, createdAt: clock.now });
          }),
          upToDate: ({ object, observed }) => observed.size === object.spec.size,
          update: action(false, (uid, size) => Object.assign(this.#disks.get(uid) ?? {}, { size })),
          delete: action(true, (uid) => this.#disks.delete(uid)),
        },
      ),
    ];
  }

  converged() {
    const { server, require, stripped } = this.stage;
    const parents = server.list("Widget").filter(({ metadata }) => !metadata.deletionTimestamp);
    for (const { metadata, spec } of parents)
      require("each parent has its disk", this.#disks.get(metadata.uid)?.size === spec.size);
    for (const uid of this.#disks.keys())
      require("nothing outside is leaked", stripped.has(uid) ||
        parents.some(({ metadata }) => metadata.uid === uid));
  }
}
