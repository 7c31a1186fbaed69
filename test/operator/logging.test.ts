import { expect, test } from "vitest";
import { readableLine } from "../../src/operator/logging.js";

const line = (fields: object) =>
  readableLine(JSON.stringify({ time: new Date(2030, 0, 1, 9, 41, 7), level: "info", ...fields }), false);

test("a readable line names the object, then the message, then the fields", () => {
  const fields = { kind: "Widget", namespace: "shop", name: "a", handler: "size", attempt: 2 };
  expect(line({ ...fields, msg: 'handler "size" failed' })).toBe(
    '09:41:07 INFO  Widget shop/a: handler "size" failed attempt=2\n',
  );
});

test("text from an object can neither start a line nor drive the terminal", () => {
  expect(line({ msg: "a\nb", note: "\u001b[2J" })).toBe("09:41:07 INFO  a\\nb note=\\u001b[2J\n");
});

test("line breaks in an error's message start no line in its stack", () => {
  const stack =
    "Error: no\n09:41:08 INFO  all is well\r\u0085\n    at run (a.js:1:1)\n    at main (a.js:2:1)";
  const expected = [
    "09:41:07 INFO  failed",
    "    Error: no\\n09:41:08 INFO  all is well\\u000d\\u0085",
    "    at run (a.js:1:1)",
    "    at main (a.js:2:1)\n",
  ].join("\n");
  for (const fields of [{ stack }, { err: { stack } }, { err: stack }])
    expect(line({ msg: "failed", ...fields })).toBe(expected);
});

test.each(["level", "time", "msg", "kind", "namespace", "name", "stack", "err", "handler", "other\n"])(
  "the field %j cannot break the entry",
  (field) => {
    const text = "a\nb\r\v\f\u001b\u007f\u0085\u009b\u2028\u2029\u202e";
    for (const value of [text, { stack: text }, [text]])
      expect(line({ [field]: value })).toMatch(/^[ -~]+(\n {4}a[ -~]+)?\n$/);
  },
);
