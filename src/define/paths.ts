import type { ItemOf } from "../schema/status/result.js";

type Present<T> = Exclude<T, null | undefined>;

/** The dotted paths in `T` that lead to a `Wanted`. They do not enter lists. */
export type PathTo<T, Wanted, Depth extends 0[] = []> = Depth["length"] extends 8
  ? never
  : T extends readonly unknown[]
    ? never
    : T extends object
      ? {
          [Key in keyof T & string]-?:
            | (unknown extends T[Key] ? Key : [Present<T[Key]>] extends [Wanted] ? Key : never)
            | `${Key}.${PathTo<Present<T[Key]>, Wanted, [...Depth, 0]>}`;
        }[keyof T & string]
      : never;

/** What is at a path such as `spec.containers[].resources`. It is `never` if nothing is. */
export type At<T, Path extends string> = Path extends `${infer Step}.${infer Rest}`
  ? At<At<T, Step>, Rest>
  : Path extends `${infer List}[]`
    ? ItemOf<At<T, List>>
    : T extends unknown
      ? Path extends keyof T
        ? Present<T[Path]>
        : never
      : never;
