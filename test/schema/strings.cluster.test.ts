import { expect, test } from "vitest";
import { formatPath } from "../../src/schema/problem.js";
import { validateObject } from "../../src/schema/validate.js";
import { Random } from "../conformance/random.js";
import { formatStrings, nudge, oddStrings } from "../conformance/strings.js";
import { celExpressions } from "./cel-expressions.js";
import { describeModelledServer, installKind, judge } from "./judge.js";

const nudges = Number(process.env.AGREEMENT_NUDGES ?? 1);
// One for each test: they run at once, so a shared one would give each other strings from run to run.
const seeded = () => new Random(process.env.AGREEMENT_SEED ?? "1");
const withNudges = (texts, times, random) => [
  ...new Set(texts.flatMap((text) => [text, ...Array.from({ length: times }, () => nudge(text, random))])),
];
const objectOf = (properties) => ({ type: "object", properties });

// A refusal lists every field at fault, so one request gives the server's verdict on many strings.
describeModelledServer("on strings near the edges, the API server", () => {
  async function verdicts(kind, spec) {
    const value = { apiVersion: kind.apiVersion, kind: kind.kind, metadata: { name: "a" }, spec };
    const causes = (await judge.refusal(kind, "create", value))?.status.details?.causes ?? [];
    return {
      server: new Map(causes.map(({ field, message }) => [field, message])),
      ours: new Map(validateObject(kind, value).map(({ path, message }) => [formatPath(path), message])),
    };
  }

  test.concurrent("refuses the same ones in each format", async () => {
    const formats = Object.keys(formatStrings);
    const lists = formats.map((format) => [format, { type: "array", items: { type: "string", format } }]);
    const kind = await installKind("Format", objectOf({ spec: objectOf(Object.fromEntries(lists)) }));

    const random = seeded();
    const differences = [];
    for (const format of formats) {
      const texts = [...oddStrings, ...withNudges(formatStrings[format], 10 * nudges, random)];
      const { server, ours } = await verdicts(kind, { [format]: texts });
      expect(server.size).toBeGreaterThan(0);
      for (const [position, text] of texts.entries()) {
        const field = `spec.${format}[${position}]`;
        if (server.has(field) !== ours.has(field))
          differences.push(`${format} ${JSON.stringify(text)}: server says ${!server.has(field)}`);
      }
    }
    expect(differences).toEqual([]);
  });

  test.concurrent("gets the same result, or an error, from each CEL function", async () => {
    // Each rule fails, and its message is the result.
    const fields = celExpressions.map((row, position) => {
      const result = `'<${row.map(() => "%s").join("|")}>'.format([${row.join()}])`;
      const rules = [{ rule: `size(${result}) == 0`, messageExpression: result }];
      return [`e${position}`, { type: "string", maxLength: 64, "x-kubernetes-validations": rules }];
    });
    const kind = await installKind("Expression", objectOf({ spec: objectOf(Object.fromEntries(fields)) }));
    const outcome = (message) =>
      message === undefined
        ? "nothing"
        : /evaluating rule|no such overload|the rule fails/.test(message)
          ? "an error"
          : /(?:^|: )(<.*>)$/s.exec(message)?.[1];

    const differences = [];
    for (const text of withNudges(oddStrings, nudges, seeded()).filter(
      (text) => text.length <= 64 && !text.includes("\n"),
    )) {
      const { server, ours } = await verdicts(kind, Object.fromEntries(fields.map(([name]) => [name, text])));
      for (const [position, expression] of celExpressions.entries()) {
        const [theirs, mine] = [server, ours].map((messages) => outcome(messages.get(`spec.e${position}`)));
        if (mine !== theirs)
          differences.push(`${expression} of ${JSON.stringify(text)}: ${mine}, server: ${theirs}`);
      }
    }
    expect(differences).toEqual([]);
  });
});
