import {
  eachField,
  InvalidResultError,
  recording,
  setField,
  snapshot,
  type Operation,
  type Recording,
} from "./operations.js";
import type { Exact, FieldValue, ItemOf, MergePatch, NoExtra } from "./result.js";

type FieldOf<Status> = keyof Status & string;

/** The fields that are lists. In a free-form status, any field can be one. */
type ListOf<Status> = string extends keyof Status
  ? FieldOf<Status>
  : { [Field in FieldOf<Status>]: [ItemOf<Status[Field]>] extends [never] ? never : Field }[FieldOf<Status>];

type ListItem<List> = unknown extends List ? unknown : ItemOf<List>;
type KeyField<Item> = unknown extends Item ? string : Item extends object ? keyof Item & string : never;
type ItemKey<Item> = Item extends object ? string | number | boolean | Partial<Item> : Item;

/**
 * Changes to a status, to be returned from a handler. It holds operations, not values, so they can be
 * applied again to a newer object after a conflict. It is immutable: each method returns a new builder.
 *
 * @typeParam Read The status as it is stored.
 * @typeParam Write The status as it is written.
 */
export class StatusBuilder<Read, Write> {
  /** For crdkit's own use. */
  readonly [recording]: Recording;

  /** Use `Kind.status()`. */
  constructor(recorded: Recording = []) {
    this[recording] = recorded;
  }

  get [Symbol.toStringTag](): "StatusBuilder" {
    return "StatusBuilder";
  }

  /** Replaces a field. `null` removes it and `undefined` leaves it alone. Conditions are upserted by type. */
  set<Field extends FieldOf<Write>, const Value extends FieldValue<Write, Field>>(
    name: Field,
    value: Exact<Value, Write, Field>,
  ): this {
    return extend(this, () => setField(name, value));
  }

  /**
   * Replaces a field with a function of its latest value. `next` is called again after a conflict,
   * so it must have no side effects.
   */
  update<Field extends FieldOf<Write>, const Value extends FieldValue<Write, Field>>(
    name: Field,
    next: ((current: Read[Field & keyof Read] | undefined) => Value) &
      NoExtra<Value, Write[Field], `status.${Field}`>,
  ): this {
    return extend(this, () => [{ type: "update", field: name, next: next as (current: unknown) => unknown }]);
  }

  /** Merges objects at every depth. `null` removes a key; lists are replaced, but conditions are upserted. */
  merge<const Patch extends MergePatch<Write>>(partial: Patch & NoExtra<Patch, Write>): this {
    return extend(this, () => eachField("merge", partial));
  }

  /**
   * Replaces the item that has the same key, or else appends it. Other items are left alone, and one that
   * this builder has removed goes back to its place.
   */
  upsert<List extends ListOf<Write>, const Item extends ListItem<Write[List]>>(
    list: List,
    item: Item & NoExtra<Item, ListItem<Write[List]>, `status.${List}[]`>,
    options?: {
      /**
       * The fields that identify an item.
       * @default the schema's list map keys; without them, all of an item's fields but `conditions`
       */
      readonly key?: KeyField<ListItem<Write[List]>> | readonly KeyField<ListItem<Write[List]>>[];
    },
  ): this {
    const key = options?.key === undefined ? undefined : ([options.key].flat() as string[]);
    return extend(this, () => [{ type: "upsert", field: list, item: snapshot(item, ["status", list]), key }]);
  }

  /**
   * Removes the items that match `key`: an object of the fields to compare, the value of the list's
   * only key field, or the item itself in a list of scalars.
   */
  remove<List extends ListOf<Write>, const Key extends ItemKey<ListItem<Write[List]>>>(
    list: List,
    key: Key & NoExtra<Key, ListItem<Write[List]>, `status.${List}[]`>,
  ): this {
    return extend(this, () => [{ type: "remove", field: list, key: snapshot(key, ["status", list]) }]);
  }
}

/** The builder of a status that has `conditions`. */
export class ConditionsBuilder<
  Read,
  Write,
  Condition extends { readonly type?: unknown },
> extends StatusBuilder<Read, Write> {
  /**
   * Replaces the condition of this type, or adds it. Where the schema has them, `observedGeneration`
   * is filled in, and so is `lastTransitionTime`, which moves only when `status` does.
   */
  setCondition<const Value extends Condition & { readonly type: string }>(
    condition: Value & NoExtra<Value, Condition, "status.conditions[]">,
  ): this {
    return extend(this, () => setField("conditions", [condition]));
  }

  /** Removes the condition of this type, if there is one. */
  removeCondition(type: NonNullable<Condition["type"]>): this {
    const field = "conditions";
    return extend(this, () => [{ type: "remove", field, key: snapshot({ type }, ["status", field]) }]);
  }
}

/** A bad value is kept as an error, not thrown, so that it fails a handler as every invalid result does. */
function extend<Builder extends { readonly [recording]: Recording }>(
  builder: Builder,
  operations: () => Operation[],
): Builder {
  const Class = builder.constructor as new (recorded: Recording) => Builder;
  const earlier = builder[recording];
  if (earlier instanceof Error) return builder;
  try {
    return new Class([...earlier, ...operations()]);
  } catch (error) {
    if (error instanceof InvalidResultError) return new Class(error);
    throw error;
  }
}
