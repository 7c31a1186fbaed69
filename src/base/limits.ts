const megabyte = 1024 * 1024;

/** Far above real use, where a bundle reaches 10 MB and a CRD nests some 45 mappings and lists. */
export const limits = {
  fileBytes: 64 * megabyte,
  nesting: 200,
  /** What the aliases of one file may add to it when they are written out. */
  aliasBytes: 16 * megabyte,
  /** Counted from its text, as lines, commas and opening brackets. */
  documentValues: 2_500_000,
  downloadSeconds: 60,
} as const;

export function inMegabytes(bytes: number): string {
  return `${bytes / megabyte} MB`;
}
