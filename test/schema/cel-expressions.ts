const numbers = "[size(self), 3, 1, 3]";
const words = "['b', self, 'a']";
const addressClasses = ["Unspecified", "Loopback", "LinkLocalMulticast", "LinkLocalUnicast", "GlobalUnicast"];
const nameFormats = ["dns1123Label", "dns1123Subdomain", "dns1035Label"].flatMap((name) => [
  name,
  `${name}Prefix`,
]);
const otherFormats = ["qualifiedName", "labelValue", "uri", "uuid", "byte", "date", "datetime"];

/** Expressions on a string `self` that use every extension function. Those in one row fail together. */
export const celExpressions: string[][] = [
  // Conversions and times
  ["int(self)"],
  ["uint(self)"],
  ["int(double(self) * 10.0)"],
  ["bool(self)"],
  ["duration(self).getSeconds()", "[duration(self), duration('1s')].sum() > duration('1m')"],
  [
    "int(timestamp(self) + duration('1h'))",
    "timestamp(self).getHours('+02:00')",
    "timestamp(self).getDayOfYear()",
  ],
  [
    "size(bytes(self))",
    "self < 'a😀'",
    "type(self) == string",
    "type(duration('1s')) == google.protobuf.Duration",
  ],

  // Strings and patterns
  ["self.charAt(1)"],
  ["self.substring(2)"],
  ["self.substring(1, 3)"],
  ["self.indexOf('b')", "self.lastIndexOf('0')", "self.indexOf('')", "self.lastIndexOf('')"],
  ["self.indexOf('0', 2)"],
  ["self.lastIndexOf('0', 2)"],
  ["self.upperAscii()", "self.lowerAscii()", "self.trim()", "strings.quote(self)"],
  ["self.replace('0', '$&')", "self.replace('', '-', 3)", "self.replace('.', '', 0)"],
  [
    "size(self.split('.'))",
    "self.split('.', 2)[?1].orValue('')",
    "self.split('', 3)[?2].orValue('')",
    "size(self.split(''))",
    "size(self.split('.', 0))",
  ],
  ["'%s has %d, %.1f'.format([self, size(self), 0.26])"],
  ["self.matches('(?i)^[[:alpha:]]+$')", "matches(self, '^a.$')", "self.contains('.?x[?')"],
  ["self.find('[0-9]+')", "size(self.findAll('[a-f]*'))", "self.findAll('\\\\d', 2)[?1].orValue('')"],

  // Lists and sets
  ["sum()", "min()", "max()", "indexOf(3)", "lastIndexOf(3)"].map((call) => `${numbers}.${call}`),
  [`${numbers}.isSorted()`, "[1, size(self)].isSorted()"],
  [
    `sets.contains(${words}, ['1.5'])`,
    `sets.equivalent(${numbers}, [1, 3])`,
    `sets.intersects(${numbers}, [2])`,
  ],

  // Optionals
  ["{'0': 'zero'}[?self].orValue('none')", "{'a': {'b': self}}.?a.b.value()"],
  [
    "['a', 'b'][?size(self)].or(optional.of('c')).value()",
    `${words}.first().value()`,
    `${words}.last().value()`,
  ],
  ["optional.ofNonZeroValue(self).optMap(s, size(s)).optFlatMap(n, optional.of(n + 1)).value()"],
  ["optional.of(self).orValue(string(1 / (size(self) - size(self))))"],
  ["size([?optional.ofNonZeroValue(self), 'a'])", "size({?'k': optional.ofNonZeroValue(self), 'j': 'a'})"],
  ["optional.of(size(self)) in [optional.of(1)]", "optional.ofNonZeroValue(self) in [optional.none()]"],

  // Comprehensions with two variables
  [`${numbers}.all(i, n, n > i)`, `${numbers}.exists(i, n, i == n)`, `${numbers}.existsOne(i, n, n == 1)`],
  [
    `${numbers}.transformList(i, n, n > 2, i + n)[0]`,
    "{'k': self}.transformMap(k, v, size(k) + size(v))['k']",
  ],
  ["{'a': self, 'b': '0'}.transformMapEntry(k, v, {v: k})['0']"],

  // URLs
  ["Scheme", "Host", "Hostname", "Port", "EscapedPath"].map((part) => `url(self).get${part}()`),
  [
    "size(url(self).getQuery())",
    "url(self).getQuery()[?'k'][?1].orValue('')",
    "url(self).getQuery()[?'c'][?0].orValue('')",
  ],

  // Addresses
  ["isURL(self)", "isIP(self)", "isCIDR(self)"],
  ["string(ip(self))", "ip(self).family()", "ip.isCanonical(self)", "ip(self) == ip('::1')"],
  addressClasses.map((name) => `ip(self).is${name}()`),
  [
    "string(cidr(self).masked())",
    "string(cidr(self).ip())",
    "cidr(self).prefixLength()",
    "cidr(self) == cidr(self).masked()",
  ],
  ["cidr(self).containsIP('192.0.2.9')", "cidr(self).containsCIDR(cidr('192.0.2.0/25'))"],
  ["cidr('192.0.2.0/24').containsIP(ip(self))"],

  // Quantities and versions
  ["isQuantity(self)", "isSemver(self)", "isSemver(self, true)"],
  [
    "quantity(self).isInteger()",
    "quantity(self) == quantity('1')",
    "quantity(self).asApproximateFloat() > 1.234",
  ],
  ["quantity(self).asInteger()"],
  [
    "sign(quantity(self).sub(1))",
    "quantity(self).add(quantity('1k')).compareTo(quantity('1001'))",
    "quantity(self).isGreaterThan(quantity('1'))",
  ],
  ["major", "minor", "patch"].map((part) => `semver(self, true).${part}()`),
  [
    "semver(self).compareTo(semver('1.2.3-rc.1'))",
    "semver(self).isLessThan(semver('1.2.3'))",
    "semver(self) == semver('1.2.3')",
  ],

  // Named formats
  nameFormats.map((name) => `format.${name}().validate(self).hasValue()`),
  otherFormats.map((name) => `format.named('${name}').value().validate(self).hasValue()`),
];
