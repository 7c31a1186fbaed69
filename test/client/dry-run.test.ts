import { expect, test } from "vitest";
import { asDryRun } from "../../src/client/dry-run.js";

const pod = "/api/v1/namespaces/a/pods/b";

test.each([
  [{ method: "PATCH", path: pod, query: { fieldManager: "a b" } }, `${pod}?fieldManager=a+b&dryRun=All`],
  [{ method: "PUT", path: `${pod}?dryRun=`, query: { dryRun: "" } }, `${pod}?dryRun=All`],
  [{ method: "POST", path: `${pod}/eviction#` }, `${pod}/eviction?dryRun=All`],
])("%j is sent to %s", (request: any, path) => {
  expect(asDryRun(request)).toMatchObject({ path, query: undefined });
});

test.each([undefined, "text", { dryRun: [] }, { toJSON: () => ({}) }])(
  "a deletion with the body %j says so there",
  (body) => {
    for (const method of ["DELETE", "delete"] as any[])
      expect(JSON.stringify(asDryRun({ method, path: pod, body }).body)).toBe('{"dryRun":["All"]}');
  },
);

test.each([
  ["GET", `${pod}/exec?command=rm`],
  ["GET", `${pod}//proxy/reset`],
  ["GET", `${pod}/log/../attach`],
  ["POST", "/api/v1/nodes/n/proxy/run"],
  ["GET", `${pod}/proxy/a%0Ab`],
  ["PUT", "/debug/flags/v"],
])("%s %s has no dry run", (method: any, path) => {
  expect(() => asDryRun({ method, path })).toThrow("cannot be sent as a dry run");
});
