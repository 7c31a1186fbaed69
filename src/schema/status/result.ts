import type { KindTypes } from "../kind.js";

/** What can be written to one status field: its value, null to remove it, or undefined to leave it alone. */
export type FieldValue<Status, Field extends keyof Status> = Status[Field] | null | undefined;

/** Some fields of a status. */
export type StatusFields<Status> = { readonly [Field in keyof Status]?: FieldValue<Status, Field> };

/** What a handler without `into` returns: nothing, some status fields, or a builder. */
export type StatusResult<T extends KindTypes> = "status" extends keyof T
  ? void | StatusFields<T["status"]> | T["builder"]
  : void;

/** What a handler with `into: Field` returns. */
export type FieldResult<T extends KindTypes, Field> = Field extends keyof T["status"]
  ? void | FieldValue<T["status"], Field>
  : never;

/** A JSON merge patch of `Value`: objects are merged, null removes, and anything else replaces. */
export type MergePatch<Value> = Value extends Leaf | readonly unknown[]
  ? Value
  : { readonly [Key in keyof Value]?: MergePatch<Value[Key]> | null | undefined };

/**
 * `unknown` if every key in `R`, at any depth, is in `Allowed`; otherwise a sentence that names the
 * others. Intersected with a parameter's type, it makes up for the excess property check that
 * TypeScript skips on variables and on what a callback returns. `R` may be a promise.
 */
export type NoExtra<R, Allowed, Path extends string = "status"> = Verdict<
  ExtraPaths<Awaited<R>, Allowed, Path>
>;

/** `Value`, provided that it has no key which the status field lacks. */
export type Exact<Value, Status, Field extends keyof Status & string> = Value &
  NoExtra<Value, Status[Field], `status.${Field}`>;

type Verdict<Paths> = [Paths] extends [never] ? unknown : `${Paths & string} is not in the schema`;

type Builder = { readonly [Symbol.toStringTag]: "StatusBuilder" };
type Leaf = string | number | boolean | null | undefined | void | Uint8Array | Date | Builder;

// Depth counts levels, so that a value of a recursive type, such as any JSON, ends the descent.
type ExtraPaths<R, Allowed, Path extends string, Depth extends 0[] = []> = 0 extends 1 & R
  ? never
  : unknown extends Allowed
    ? never
    : Depth["length"] extends 24
      ? never
      : R extends Leaf
        ? never
        : R extends readonly (infer Item)[]
          ? ExtraPaths<Item, ItemOf<Allowed>, `${Path}[]`, [...Depth, 0]>
          : ExtraKeys<R, Exclude<Allowed, Leaf | readonly unknown[]>, Path, [...Depth, 0]>;

// `Allowed` has no keys where it is free-form, or where the ordinary check will report a wrong type.
type ExtraKeys<R, Allowed, Path extends string, Depth extends 0[]> = [KeyOf<Allowed>] extends [never]
  ? never
  : {
      [Key in keyof R & (string | number)]-?: [R[Key]] extends [undefined]
        ? never // TypeScript pads the members of a union of literals with `other?: undefined`.
        : `${Key}` extends `${KeyOf<Allowed>}`
          ? ExtraPaths<R[Key], MemberOf<Allowed, Key>, `${Path}.${Key}`, Depth>
          : string extends Key
            ? never // A map's keys are known only at run time.
            : `${Path}.${Key}`;
    }[keyof R & (string | number)];

type KeyOf<Union> = Union extends unknown ? keyof Union & (string | number) : never;
type MemberOf<Union, Key> = Union extends unknown ? (Key extends keyof Union ? Union[Key] : never) : never;

/** The type of a list's items. */
export type ItemOf<List> = List extends readonly (infer Item)[] ? Item : never;
