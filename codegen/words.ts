/** `1 file`, `2 files` */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** For keys such as `apps/v1/Deployment`: `3 kinds`, or `3 kinds (5 versions)` if some have several. */
export function countedKinds(keys: readonly string[]): string {
  const kinds = new Set(keys.map(withoutVersion)).size;
  return counted(kinds, "kind") + (keys.length > kinds ? ` (${keys.length} versions)` : "");
}

/** What the keys of one kind's versions have in common. */
export function withoutVersion(key: string): string {
  return key.replace(/[^/]+\/(?=[^/]+$)/, "");
}

/** One word of a command that a user may paste into a shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
