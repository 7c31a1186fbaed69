import type { Replica, Write } from "./replica.js";
import { controllerOf } from "./server.js";
import { Part, Plan, requireCurrent, timings, Widget, type Stage, type Subject } from "./subject.js";

/** Every parent may want this child, and only one can have it. */
const shared = "shared";
const childName = (parent: string, name: string) => (name === shared ? shared : `${parent}-${name}`);
const isLive = (parent: any) => parent && !parent.metadata.deletionTimestamp;

/** Parents that apply a child for each name in their spec and in a plan that they read, and prune the rest. */
export class Children implements Subject {
  /** By parent, the revision at which its handler last began or went on, and so decided all that follows. */
  readonly #decidedAt = new Map<string, number>();

  constructor(private readonly stage: Stage) {
    stage.server.create({
      apiVersion: Plan.apiVersion,
      kind: "Plan",
      metadata: { name: "plan" },
      spec: { names: ["p"] },
    });
  }

  readonly moves = [
    () => this.#rename("Plan", [[], ["p"], ["p", "q"]]),
    () => this.#rename("Widget", [[], ["a"], ["a", "b"], ["b", shared], [shared]]),
    () => this.#rename("Widget", [[], ["a"], ["a", shared]]),
    () => this.#meddle((part) => this.stage.server.delete(part)),
    () => this.#meddle((part) => this.stage.server.edit(part, { spec: { size: -1 } })),
    // Someone else takes a child's place with an object of their own.
    () =>
      this.#meddle((part) => {
        const { server } = this.stage;
        server.delete(part);
        const owner = {
          uid: server.get("Plan", "plan").metadata.uid,
          kind: "Plan",
          name: "plan",
          controller: true,
        };
        server.create({ ...part, metadata: { name: part.metadata.name, ownerReferences: [owner] } });
      }),
  ];

  handlers(replica: Replica) {
    const { server } = this.stage;
    const options = { id: "parts", owns: [Part], reads: [Plan], prune: true, ...timings };
    return [
      Widget.reconcile(options, async ({ object: { metadata, spec }, get, apply }) => {
        const names = [...(spec.names ?? []), ...get(Plan, { name: "plan" }).spec.names];
        for (const name of ["a", "b", "p"].map((name) => childName(metadata.name, name)))
          requireCurrent(this.stage, replica, "Part", name, peek(replica, name));
        await replica.pause();
        for (const name of names) {
          this.#decidedAt.set(metadata.uid, server.revision);
          await apply(
            new Part({ metadata: { name: childName(metadata.name, name) }, spec: { size: spec.size } }),
          );
        }
        this.#decidedAt.set(metadata.uid, server.revision);
      }),
    ];
  }

  written({ before, after }: Write) {
    if (before?.kind !== "Part" || !this.#isOurs(before)) return;
    const { server, require } = this.stage;
    const [was, is] = [controllerOf(before), controllerOf(after)];
    const uid = is ?? was;
    const parent = server.history.find(
      ({ object }) => object.kind === "Widget" && object.metadata.uid === uid,
    )?.object.metadata.name;
    // No request can depend on another object's version, so a fresh read just before it is all that can be asked.
    const since = (kind: string, name: string) => server.statesSince(this.#decidedAt.get(uid)!, kind, name);
    const lives = (state: any) => isLive(state) && state.metadata.uid === uid;
    // To let go of an adopted child is to prune it.
    if (after && (is || !was)) {
      require("no child is taken from its owner", !was || was === is);
      require("no child is adopted by a parent that is being deleted", was ||
        !is ||
        since("Widget", parent).some(lives));
      return;
    }
    const lacks = ({ spec }: any) =>
      !spec.names?.some((name) => childName(parent, name) === before.metadata.name);
    require("nothing foreign is deleted", parent);
    require("no child that is wanted is deleted", !parent ||
      (since("Widget", parent).some((state) => lives(state) && lacks(state)) &&
        since("Plan", "plan").some(lacks)));
  }

  converged() {
    const { server, require } = this.stage;
    for (const { metadata, spec } of server.list("Widget").filter(isLive)) {
      const wanted = [...(spec.names ?? []), ...server.get("Plan", "plan").spec.names].map((name) =>
        childName(metadata.name, name),
      );
      // A child that is someone else's fails the handler there, and a failed run prunes nothing.
      if (wanted.some((name) => ![undefined, metadata.uid].includes(controllerOf(server.get("Part", name)))))
        continue;
      const owned = server
        .list("Part")
        .filter((part) => this.#isOurs(part) && controllerOf(part) === metadata.uid);
      require("the children are those that are wanted", String(
        owned.map((part) => part.metadata.name).sort(),
      ) === String(wanted.sort()));
      require("the children are up to date", owned.every((part) => part.spec.size === spec.size));
    }
  }

  #isOurs({ metadata }: any) {
    return metadata.name === shared || /-[abpq]$/.test(metadata.name);
  }

  #rename(kind: string, choices: string[][]) {
    const { server, pick } = this.stage;
    const object = pick(server.list(kind).filter(({ spec }) => spec.names));
    if (object) server.edit(object, { spec: { names: pick(choices) } });
  }

  #meddle(act: (part: any) => void) {
    const part = this.stage.pick(this.stage.server.list("Part").filter((part) => this.#isOurs(part)));
    if (part) act(part);
  }
}

/** What `get` would give, without making it a read that pruning has to confirm. */
function peek({ engine }: Replica, name: string) {
  const stores = [...engine.controllers.values()].flatMap((controller) => [...controller.stores]);
  return stores.find(({ descriptor }) => descriptor.kind === "Part")!.read({ namespace: "model", name });
}

/** `get(Secret, ref) ?? apply(secretWithRandomPassword)` */
export class Passwords implements Subject {
  #made = 0;

  constructor(private readonly stage: Stage) {}

  handlers(replica: Replica) {
    return [
      Widget.reconcile({ id: "password", owns: [Part], ...timings }, async ({ object, get, apply }) => {
        const name = `${object.metadata.uid}-password`;
        const known = get(Part, { name });
        requireCurrent(this.stage, replica, "Part", name, known);
        await replica.pause();
        if (!known) await apply(new Part({ metadata: { name }, spec: { size: ++this.#made } }));
      }),
    ];
  }

  written({ before, after }: Write) {
    if (before?.metadata.name.endsWith("-password"))
      this.stage.require("a password never changes", after?.spec.size === before.spec.size);
  }

  converged() {
    const { server, require } = this.stage;
    for (const { metadata } of server.list("Widget").filter(isLive))
      require("each parent has a password", server.get("Part", `${metadata.uid}-password`));
  }
}
