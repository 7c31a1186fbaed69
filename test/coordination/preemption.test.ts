import { expect, it } from "vitest";
import {
  acknowledges,
  requesterIn,
  requestMetadata,
  withAcknowledgement,
} from "../../src/operator/coordination/preemption.js";
import { Exclusive } from "../../src/operator/coordination/sharing.js";
import stored from "./fixtures/preemption-v1.json" with { type: "json" };

const name = "test.example.com";
const { request, acknowledgement }: Record<string, any> = stored;
const preemptor = request.spec.holderIdentity;

it("reads and writes version 1 as ever", () => {
  expect(requestMetadata(name)).toEqual(request.metadata);
  expect(requesterIn(request, name)).toBe(preemptor);
  expect(acknowledges(acknowledgement, name, preemptor)).toBe(true);
  const without = withAcknowledgement(acknowledgement, name, undefined);
  expect(without.metadata.annotations).toEqual({});
  expect(withAcknowledgement(without, name, preemptor)).toEqual(acknowledgement);
});

it.each(["{", '{"version":2}', undefined])("does not stand by for the request %s", (text) => {
  const metadata = { annotations: { [`${name}/crdkit-preemption`]: text } };
  expect(requesterIn({ ...request, metadata }, name)).toBeUndefined();
});

it("takes no acknowledgement that is for someone else, or was left by a former holder", () => {
  expect(acknowledges(acknowledgement, name, "bob")).toBe(false);
  expect(acknowledges({ ...acknowledgement, spec: { holderIdentity: "next" } }, name, preemptor)).toBe(false);
});

it("gives a preemptor nothing until its claim stands alone, and then everything for good", () => {
  const sharing = new Exclusive("dev");
  const own = ["dev", sharing.claim(() => [])] as const;
  const other = ["a", { version: 1, revision: 1, members: ["a", "dev"], finishing: [] }] as const;
  const objects = Array.from({ length: 50 }, (_, i) => i);
  const ownedAfter = (...claims: any[]) => (sharing.observe(new Map(claims)), objects.filter(sharing.owns));
  expect(ownedAfter()).toEqual([]);
  expect(ownedAfter(own, other)).toEqual([]);
  expect(ownedAfter(own)).toEqual(objects);
  expect(ownedAfter(own, other)).toEqual(objects);
  expect(sharing.claim(() => [])).toMatchObject({ members: ["dev"] });
});
