import type { Fields } from "./mutate.js";
import type { Random } from "./random.js";

/** Conditions on a value `$` of each type. `?` is a condition on an item `x`, and `#` another value nearby. */
const conditions: Record<string, string[]> = {
  string: [
    "$ != ''",
    "$.matches('^[a-z]+([.][a-z]+)*$')",
    "$.contains(#)",
    "$.startsWith('a') || $.endsWith(#)",
    "$ in ['a', 'b']",
    "$.lowerAscii() == #",
    "$.split('/').all(x, x.size() < 64)",
    "$.replace('a', 'bc').size() > 1",
    "($ + #).find('[0-9]') == ''",
    "isURL($) && url($).getHost() != ''",
    "quantity($).isLessThan(quantity('1Gi'))",
    "duration($) > duration('1s')",
    "!format.dns1123Label().validate($).hasValue()",
    "$ < #",
  ],
  integer: ["$ > 0", "$ % 2 == 0", "$ <= #", "$ < 1.5", "string($).size() < 3", "$ + 1.5 > 0.0"],
  number: ["$ > 0", "$ * 2.0 < 9.0", "$ == 1"],
  boolean: ["$", "!$ || # == #", "$ ? true : 1"],
  array: [
    "size($) > 0",
    "$.all(x, ?)",
    "$.exists_one(x, ?)",
    "$.filter(x, ?).size() < 2",
    "$.all(i, x, ?)",
    "$.map(x, x).exists(x, ?)",
    "$.all(y, $.exists(x, x == y))",
    "# in $",
    "$.isSorted()",
    "$.join(',') != ''",
    "sets.contains($, $)",
    "$[0] != $[1]",
  ],
  map: ["'a' in $", "$.all(k, k.size() < 64)", "$.all(k, x, ?)", "$.all(k, $[k] != #)", "$[?'a'].hasValue()"],
  any: ["$ == #", "$ != null", "type($) == string", "self == oldSelf", "$.size() > 0"],
};

interface Value {
  readonly text: string;
  readonly node: Fields;
}

function valuesIn(value: Value, depth: number): Value[] {
  const fields = depth === 0 ? [] : Object.entries<Fields>(value.node.properties ?? {});
  return [
    value,
    ...fields.flatMap(([name, node]) => valuesIn({ text: `${value.text}.${name}`, node }, depth - 1)),
  ];
}

/** A rule on a schema node, which mostly has the right types. */
export function randomRule(node: Fields, random: Random, variable = "self", outer: Value[] = []): string {
  const own = valuesIn({ text: variable, node }, 3);
  const lists = own.filter((value) => value.node.items);
  const { text, node: chosen } = random.pick(lists.length > 0 && random.chance(0.4) ? lists : own);
  const nearby = [...own, ...outer];
  const alike = nearby.filter((value) => value.node.type === chosen.type);
  const item = chosen.items ?? chosen.additionalProperties;
  const type = random.chance(0.1)
    ? random.pick(Object.keys(conditions))
    : chosen.additionalProperties
      ? "map"
      : chosen.type;
  const presence = text.includes(".") ? [`has(${text})`, `${text.replace(".", ".?")}.hasValue()`] : [];
  const template = random.pick(conditions[type] ?? [...conditions.any!, ...presence]);
  return template.replace(/\$(?!')|#|(?<=, )\?/g, (slot) => {
    if (slot === "$") return text;
    if (slot === "#") return random.pick(random.chance(0.9) ? alike : nearby).text;
    return item
      ? randomRule(
          item,
          random,
          "x",
          nearby.filter((value) => value.text.startsWith("self")),
        )
      : "true";
  });
}

/** The rule with one token dropped or replaced. */
export function alteredRule(rule: string, random: Random): string {
  const tokens = rule.match(/'[^']*'|"[^"]*"|\w+|[&|=!<>]+|\s+|./g) ?? [""];
  const position = random.below(tokens.length);
  const isWord = /^[\w'"]/.test(tokens[position]!);
  const words = [
    ...tokens.filter((token) => /^[\w'"]/.test(token)),
    "oldSelf",
    "1",
    "'a'",
    "null",
    "size",
    "map",
  ];
  return tokens
    .with(position, random.pick(isWord ? words : ["", "==", "&&", "+", "<", ".?", " in ", "\n"]))
    .join("");
}
