import { expect, test } from "vitest";
import { formatPath } from "../../src/schema/problem.js";
import { judgeStatus } from "../../src/schema/status/judge.js";
import { integer, object, text } from "../support/kinds.js";
import { kindWith } from "./widget.js";

const fields = {
  url: text,
  count: { ...integer, minimum: 0 },
  net: object({ host: text }, { required: ["host"] }),
};
const kind = kindWith({ status: object(fields, { required: ["url"] }) });

function judge(before, next) {
  const metadata = { name: "a", uid: "1", resourceVersion: "1" };
  const stored = { apiVersion: kind.apiVersion, kind: kind.kind, metadata, status: before };
  const { invalid, missing } = judgeStatus(kind, stored, next);
  const paths = (problems) => problems.map(({ path }) => formatPath(path));
  return { invalid: paths(invalid), missing: paths(missing) };
}

test("a required sibling is missing, but a required nested field is the result's fault", () => {
  expect(judge(undefined, { net: {} })).toEqual({ invalid: ["status.net.host"], missing: ["status.url"] });
});

test("removing a required field is invalid", () => {
  expect(judge({ url: "u" }, {})).toEqual({ invalid: ["status.url"], missing: [] });
});

test("a stored fault is blamed only on a result that touches it", () => {
  const before = { url: "u", count: -1, newer: true };
  expect(judge(before, { ...before, url: "v" }).invalid).toEqual([]);
  expect(judge(before, { ...before, count: -2 }).invalid).toEqual(["status.count"]);
});
