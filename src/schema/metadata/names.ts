/** One of Kubernetes' rules for names. */
export interface NameRule {
  readonly test: (name: string) => boolean;
  /** Completes "must be …". */
  readonly expected: string;
}

const label = /^(?!-)[a-z\d-]+(?<!-)$/;
const word = /^(?![_.-])[\w.-]{1,63}(?<![_.-])$/;
const wordText = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

export const dnsLabel: NameRule = {
  test: (name) => name.length <= 63 && label.test(name),
  expected: 'at most 63 lower-case letters, digits and "-", with a letter or digit at each end',
};

export const letterFirstDnsLabel: NameRule = {
  test: (name) => /^[a-z]/.test(name) && dnsLabel.test(name),
  expected: 'at most 63 lower-case letters, digits and "-", starting with a letter and not ending in "-"',
};

export const dnsSubdomain: NameRule = {
  test: (name) => name.length <= 253 && name.split(".").every((part) => label.test(part)),
  expected:
    'at most 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end and around each "."',
};

export const pathSegment: NameRule = {
  test: (name) => name !== "." && name !== ".." && !/[/%]/.test(name),
  expected: 'free of "/" and "%", and neither "." nor ".."',
};

export const qualifiedName: NameRule = {
  test(name) {
    const slash = name.indexOf("/");
    return word.test(name.slice(slash + 1)) && (slash < 0 || dnsSubdomain.test(name.slice(0, slash)));
  },
  expected: `${wordText}, after an optional prefix such as "example.com/"`,
};

export const labelValue: NameRule = {
  test: (value) => value === "" || word.test(value),
  expected: `empty, or ${wordText}`,
};

/** The rule for `generateName`, which may end in a hyphen because more is appended. */
export function asPrefix(rule: NameRule): NameRule {
  if (rule === pathSegment) return { ...rule, test: (prefix) => rule.test(`${prefix}a`) };
  // The server overwrites the character before the hyphen too.
  return { ...rule, test: (prefix) => rule.test(prefix.replace(/.-$/s, "a")) };
}
