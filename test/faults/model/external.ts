import { finalizer, type Replica } from "./replica.js";
import { Plan, timings, Widget, type Stage, type Subject } from "./subject.js";

/** How long the service takes to show a new disk. */
const showsAfter = 3_000;

/** A disk for each parent, in a service that shows new ones late and may fail after it has acted. */
export class External implements Subject {
  /** By the parent's uid. */
  readonly #disks = new Map<string, { size: number; createdAt: number; password: number }>();

  /** The uids of the parents that were seen to retain their disks as they went. */
  readonly #retained = new Set<string>();

  constructor(private readonly stage: Stage) {
    stage.server.create({
      apiVersion: Plan.apiVersion,
      kind: "Plan",
      metadata: { name: "password" },
      spec: { size: 0 },
    });
  }

  readonly moves = [
    () =>
      this.stage.server.edit(this.stage.server.get("Plan", "password"), {
        spec: { size: this.stage.pick([0, 1]) },
      }),
    () => {
      const parent = this.stage.pick(this.stage.server.list("Widget"));
      if (parent)
        this.stage.server.edit(parent, {
          metadata: { annotations: { retain: this.stage.pick(["yes", null]) } },
        });
    },
  ];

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
    const action =
      (terminating: boolean, act: (uid: string, size: number, password: number) => void) =>
      (context: any) => {
        const { metadata, spec } = context.object;
        const confirms = (state: any) =>
          state?.metadata.uid === metadata.uid &&
          state.spec.size === spec.size &&
          Boolean(state.metadata.deletionTimestamp) === terminating &&
          (terminating
            ? !state.metadata.annotations?.retain
            : state.metadata.finalizers?.includes(finalizer));
        require("nothing is started without the Lease, or after the signal", replica.holdsLease &&
          !context.signal.aborted);
        require("an action outside rests on a fresh read", server
          .statesSince(observedAt.get(metadata.uid)!, "Widget", metadata.name)
          .some(confirms));
        act(metadata.uid, spec.size, context.get(Plan, { name: "password" }).spec.size);
        return replica.pause();
      };
    return [
      Widget.external(
        { id: "disk", reads: [Plan], creationGrace: "10s", observe, ...timings },
        {
          create: action(false, (uid, size, password) => {
            require("nothing outside is made twice", !this.#disks.has(uid) || this.stage.stripped.has(uid));
            this.#disks.set(uid, { size, password, createdAt: clock.now });
          }),
          upToDate: ({ object, observed, changed }) => observed.size === object.spec.size && !changed,
          retain: ({ object: { metadata } }) =>
            metadata.annotations?.retain && Boolean(this.#retained.add(metadata.uid)),
          update: action(false, (uid, size, password) =>
            Object.assign(this.#disks.get(uid) ?? {}, { size, password }),
          ),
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
    const password = server.get("Plan", "password").spec.size;
    for (const { metadata } of parents)
      require("what cannot be read back is current", stripped.has(metadata.uid) ||
        this.#disks.get(metadata.uid)?.password === password);
    for (const uid of this.#disks.keys())
      require("nothing outside is leaked", stripped.has(uid) ||
        this.#retained.has(uid) ||
        parents.some(({ metadata }) => metadata.uid === uid));
  }
}
