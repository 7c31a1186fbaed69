import {
  EVENT_ID,
  getScalarValue,
  SCALAR_STYLE,
  YAMLException,
  type AliasEvent,
  type Event,
  type MappingEvent,
  type ScalarEvent,
  type SequenceEvent,
} from "js-yaml";
import { isList, isRecord, setOwn } from "../base/json.js";
import { inMegabytes, limits } from "../base/limits.js";

type NodeEvent = AliasEvent | MappingEvent | ScalarEvent | SequenceEvent;

/** Where each member of a mapping or list starts in the text. */
export type Offsets = Map<unknown, Map<string, number>>;

export interface BuildOptions {
  /** What aliases may still add. It is shared by the documents of a file. */
  readonly budget: { bytes: number };
  /** Filled if given. */
  readonly offsets?: Offsets;
  readonly onRepeatedKey?: (key: string, offset: number, depth: number) => void;
  /** Gets a key such as `on` or `y`, which is read as another name than the one written. */
  readonly onRenamedKey?: (written: string, key: string, offset: number) => void;
}

interface Anchor {
  readonly value: unknown;
  readonly bytes: number;
  readonly height: number;
}

const bytesPerNode = 8;

/**
 * Turns parser events into JSON values the way kubectl does. js-yaml's own constructor differs on scalars,
 * unknown tags, repeated keys and the order of merges, and cannot bound what aliases expand to.
 */
export class ValueBuilder {
  private position = 0;
  private bytes = 0;
  private deepest = 0;
  private readonly anchors = new Map<string, Anchor>();

  constructor(
    private readonly text: string,
    private readonly events: readonly Event[],
    private readonly options: BuildOptions,
  ) {}

  /** Each document's value, and where it starts. */
  documents(): { value: unknown; offset: number }[] {
    const documents = [];
    while (this.events[this.position++]?.type === EVENT_ID.DOCUMENT) {
      for (let event = this.next(); event; event = this.next()) {
        documents.push({ value: this.node(event, 0), offset: offsetOf(event) });
      }
    }
    return documents;
  }

  /** The next member of the open collection, or undefined at its end. */
  private next(): NodeEvent | undefined {
    const event = this.events[this.position++];
    return event?.type === EVENT_ID.POP || event?.type === EVENT_ID.DOCUMENT ? undefined : event;
  }

  private node(event: NodeEvent, depth: number): unknown {
    if (event.type === EVENT_ID.ALIAS) return this.alias(event, depth);
    const { bytes, deepest } = this;
    this.bytes += bytesPerNode;
    this.deepest = depth;

    let value: unknown;
    if (event.type === EVENT_ID.SCALAR) value = this.scalar(event);
    else value = event.type === EVENT_ID.MAPPING ? this.mapping(depth) : this.list(depth);

    if (event.anchorStart >= 0) {
      const anchor = { value, bytes: this.bytes - bytes, height: this.deepest - depth };
      this.anchors.set(this.text.slice(event.anchorStart, event.anchorEnd), anchor);
    }
    this.deepest = Math.max(this.deepest, deepest);
    return value;
  }

  private alias(event: AliasEvent, depth: number): unknown {
    const name = this.text.slice(event.anchorStart, event.anchorEnd);
    const anchor = this.anchors.get(name);
    if (!anchor) this.fail(event, `*${name} refers to no finished anchor; quote it if it is text`);
    this.bytes += anchor.bytes;
    this.options.budget.bytes -= anchor.bytes;
    this.deepest = Math.max(this.deepest, depth + anchor.height);
    if (this.options.budget.bytes < 0) {
      this.fail(event, `aliases expand to more than the limit of ${inMegabytes(limits.aliasBytes)}`);
    }
    if (this.deepest > limits.nesting) this.fail(event, tooDeep);
    return anchor.value;
  }

  private scalar(event: ScalarEvent): unknown {
    const text = getScalarValue(this.text, event);
    this.bytes += text.length;
    let value;
    if (event.tagStart >= 0) value = taggedScalar(this.text.slice(event.tagStart, event.tagEnd), text);
    else value = event.style === SCALAR_STYLE.PLAIN ? plainScalar(text) : text;
    if (typeof value === "number" && !Number.isFinite(value)) {
      this.fail(event, `${text} is not a number that JSON can hold; quote it if it is text`);
    }
    return value;
  }

  private list(depth: number): unknown[] {
    const list: unknown[] = [];
    for (let event = this.next(); event; event = this.next()) {
      this.record(list, list.length, event);
      list.push(this.node(event, depth + 1));
    }
    return list;
  }

  private mapping(depth: number): Record<string, unknown> {
    const mapping: Record<string, unknown> = {};
    let merged: Set<string> | undefined;
    for (let event = this.next(); event; event = this.next()) {
      const key = this.node(event, depth + 1);
      if (isRecord(key) || isList(key)) this.fail(event, "a key must be text, not a mapping or a list");
      const value = this.node(this.next() ?? event, depth + 1);
      if (key === "<<" && event.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.PLAIN) {
        for (const name of this.merge(mapping, value, event)) (merged ??= new Set()).add(name);
        continue;
      }
      const name = String(key);
      if (typeof key !== "string" && event.type === EVENT_ID.SCALAR) {
        const written = getScalarValue(this.text, event);
        if (written !== name) this.options.onRenamedKey?.(written, name, offsetOf(event));
      }
      if (Object.hasOwn(mapping, name) && !merged?.has(name)) {
        this.options.onRepeatedKey?.(name, offsetOf(event), depth);
      }
      this.record(mapping, name, event);
      setOwn(mapping, name, value);
    }
    return mapping;
  }

  /** A merge overwrites the keys above it, and the first of several merged mappings wins. */
  private merge(mapping: Record<string, unknown>, value: unknown, event: NodeEvent): string[] {
    return (isList(value) ? value.toReversed() : [value]).flatMap((source) => {
      if (!isRecord(source)) this.fail(event, "<< takes a mapping or a list of mappings");
      for (const [name, member] of Object.entries(source)) setOwn(mapping, name, member);
      return Object.keys(source);
    });
  }

  private record(collection: unknown, key: string | number, event: NodeEvent): void {
    const { offsets } = this.options;
    if (!offsets || offsetOf(event) < 0) return;
    const members = offsets.get(collection) ?? new Map<string, number>();
    offsets.set(collection, members.set(String(key), offsetOf(event)));
  }

  private fail(event: NodeEvent, reason: string): never {
    return YAMLException.throwAt(this.text, Math.max(0, offsetOf(event)), reason);
  }
}

export const tooDeep = `nesting is deeper than the limit of ${limits.nesting} levels`;

/** -1 for a scalar that has no text. */
function offsetOf(event: NodeEvent): number {
  if (event.type === EVENT_ID.ALIAS) return event.anchorStart;
  return event.type === EVENT_ID.SCALAR ? event.valueStart : event.start;
}

type Scalar = string | number | boolean | null;

const spellings: readonly (readonly [Scalar, string])[] = [
  [true, "y Y yes Yes YES true True TRUE on On ON"],
  [false, "n N no No NO false False FALSE off Off OFF"],
  [null, " ~ null Null NULL"],
  [Infinity, ".inf .Inf .INF +.inf +.Inf +.INF"],
  [-Infinity, "-.inf -.Inf -.INF"],
  [NaN, ".nan .NaN .NAN"],
];
const words = new Map(spellings.flatMap(([value, list]) => list.split(" ").map((word) => [word, value])));

/**
 * What kubectl makes of an unquoted scalar. It is close to YAML 1.1 (`on` is true, `0755` is octal),
 * but dates, `12:30` and `=` stay text.
 */
function plainScalar(text: string): Scalar {
  const word = words.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text)) return text;

  const digits = text.replaceAll("_", "").replace(/^[-+]/, "");
  if (!/^(0x[\da-f]+|0o[0-7]+|0b[01]+|(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?)$/i.test(digits)) return text;
  const size = /^0[0-7]+$/.test(digits) ? parseInt(digits, 8) : Number(digits);
  if (!Number.isFinite(size)) return text;
  return text.startsWith("-") && size !== 0 ? -size : size;
}

/** A scalar with an explicit tag. Tags that kubectl does not know leave the text as it is. */
function taggedScalar(tag: string, text: string): Scalar {
  if (tag === "!!binary") return Buffer.from(text, "base64").toString();
  return ["!!int", "!!float", "!!bool", "!!null"].includes(tag) ? plainScalar(text) : text;
}
