import fc from "fast-check";
import { expect, it } from "vitest";
import { claimedBy, objectHash, type Claim } from "../../src/operator/coordination/claim.js";
import { Sharing } from "../../src/operator/coordination/sharing.js";

const objects = Array.from({ length: 24 }, (_, i) => objectHash({ name: `widget-${i}` }));

/** Members whose watches lag, whose writes land late, and whose handlers end when they like. */
class Model {
  /** Every state that the Leases have been in. */
  history = [new Map<string, Claim>()];
  members = ["a", "b", "c"].map((name) => ({
    name,
    sharing: new Sharing(name),
    joined: false,
    seen: 0,
    inHand: new Set<number>(),
    sent: undefined as Claim | undefined,
  }));

  readonly actions = {
    send: (member: Member) => {
      if (!member.joined) member.sharing.reset();
      member.joined = true;
      member.sent = member.sharing.claim(() => member.inHand);
    },
    land: (member: Member) => {
      if (member.sent) this.store(member.name, member.sent);
      member.sent = undefined;
    },
    watch: (member: Member) => {
      member.seen = Math.min(member.seen + 1, this.history.length - 1);
      this.observe(member);
    },
    catchUp: (member: Member) => {
      member.seen = this.history.length - 1;
      this.observe(member);
    },
    finish: ({ inHand, sharing }: Member) => {
      for (const object of inHand) if (!sharing.owns(object)) inHand.delete(object);
    },
    // Its objects are deleted. They are back at its next event.
    churn: ({ inHand }: Member) => inHand.clear(),
    // Its term ends, and so its work, before anyone may delete its Lease.
    lapse: (member: Member) => {
      member.joined = false;
      member.sent = undefined;
      member.inHand.clear();
    },
    evict: (member: Member) => {
      if (!member.joined) this.store(member.name, undefined);
    },
  };

  owners(object: number) {
    return this.members.filter(({ inHand }) => inHand.has(object)).length;
  }

  private observe(member: Member) {
    member.sharing.observe(this.history[member.seen]!);
    if (member.joined) for (const object of objects.filter(member.sharing.owns)) member.inHand.add(object);
  }

  private store(name: string, claim: Claim | undefined) {
    const claims = new Map(this.history.at(-1));
    if (claim) claims.set(name, claim);
    else claims.delete(name);
    this.history.push(claims);
  }
}
type Member = Model["members"][number];

const usual = ["send", "land", "watch", "catchUp", "finish", "evict"] as const;
const step = fc.tuple(fc.nat({ max: 2 }), fc.constantFrom(...usual, ...usual, "churn", "lapse"));
const histories = fc.array(step, { minLength: 100, maxLength: 300 });

it("never lets two members work on one object", () => {
  const property = fc.property(histories, (steps) => {
    const model = new Model();
    return steps.every(([index, action]) => {
      model.actions[action](model.members[index]!);
      return objects.every((object) => model.owners(object) <= 1);
    });
  });
  fc.assert(property, { seed: 1, numRuns: 1_000 });
});

it("finds every object an owner once things calm down", () => {
  const property = fc.property(histories, (steps) => {
    const model = new Model();
    for (const [index, action] of steps) model.actions[action](model.members[index]!);
    for (let round = 0; round < 4; round++)
      for (const action of ["send", "land", "catchUp", "finish"] as const)
        model.members.forEach(model.actions[action]);
    return objects.every((object) => model.owners(object) === 1);
  });
  fc.assert(property, { seed: 2, numRuns: 200 });
});

it("owns nothing outside a claim that it has sent but not yet seen", () => {
  const sharing = new Sharing("a");
  const alone = sharing.claim(() => []);
  sharing.observe(new Map([["a", alone]]));
  sharing.observe(new Map(Object.entries({ a: alone, b: { ...alone, members: ["a", "b"] } })));
  const halved = sharing.claim(() => []);
  const b = { ...alone, members: ["a", "b"] };
  sharing.observe(new Map(Object.entries({ a: alone, b, c: { ...alone, members: ["a", "b", "c"] } })));
  const third = sharing.claim(() => []);
  expect(objects.filter(claimedBy("a", halved))).not.toEqual(objects.filter(claimedBy("a", third)));
  expect(objects.filter(sharing.owns)).toEqual(objects.filter(claimedBy("a", third)));
});

it("keeps its old claim rather than list a great many unfinished objects", () => {
  const many = Array.from({ length: 2_000 }, (_, i) => objectHash({ name: `widget-${i}` }));
  const sharing = new Sharing("a");
  const alone = sharing.claim(() => []);
  sharing.observe(new Map(Object.entries({ a: alone, b: { ...alone, members: ["a", "b"] } })));
  expect(sharing.claim(() => many)).toBe(alone);
  expect(sharing.claim(() => many.filter(sharing.owns))).toMatchObject({
    members: ["a", "b"],
    finishing: [],
  });
});
