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
