import { copyWith } from "../base/json.js";
import type { EventDetails } from "../handlers/context.js";
import type { Scope } from "../handlers/scope.js";
import type { Descriptor } from "../schema/kind.js";
import type { Ref, Stored } from "../schema/object.js";
import { compareVersions, objectKey, sameContent } from "./content.js";
import type { Reader, Subscriptions } from "./reader.js";
import { View } from "./view.js";

/** `initial` is the first list of a watch; `write` is the response to one of our own requests. */
export type Origin = "initial" | "watch" | "write";

export interface StoreListener {
  /** The object under `key` was added, replaced (perhaps by one with another uid) or removed. */
  changed(key: string, object: Stored | undefined, origin: Origin): void;
  /** A raw event, whether or not it changed the store. */
  event(key: string, type: EventDetails["type"], object: Stored): void;
}

/** The latest known objects of one kind, within one scope. */
export class Store {
  readonly objects = new Map<string, Stored>();
  listener: StoreListener | undefined;

  private readonly views: View[] = [];
  private readonly subscriptions: Subscriptions = new Map();
  /** The keys whose object came from a write that the watch has not reached yet. */
  private readonly ahead = new Set<string>();
  /** Events that wait, by key, for the response to a write that is in flight. */
  private readonly held = new Map<string, Parameters<Store["observe"]>[]>();
  private byController: View | undefined;

  /** @param managerPrefix Starts the names of the only field managers whose `managedFields` are kept. */
  constructor(
    readonly descriptor: Descriptor,
    readonly scope: Scope,
    private readonly managerPrefix: string,
  ) {}

  /** Views are added before the store is filled. */
  addView(keysOf: (object: Stored) => readonly string[]): View {
    const view = new View(keysOf);
    this.views.push(view);
    return view;
  }

  /** The objects by the uid of their controller. */
  children(): View {
    return (this.byController ??= this.addView(({ metadata }) =>
      (metadata.ownerReferences ?? []).filter((owner) => owner.controller).map((owner) => owner.uid),
    ));
  }

  read(ref: Ref, reader?: Reader): Stored | undefined {
    const key = objectKey(this.descriptor.namespaced ? ref : { name: ref.name });
    reader?.track(this.subscriptions, key);
    return this.objects.get(key);
  }

  /** Takes in what a list or a watch reported. */
  observe(type: EventDetails["type"], reported: Stored, origin: Origin): void {
    const key = objectKey(reported.metadata);
    const held = this.held.get(key);
    if (held) return void held.push([type, reported, origin]);

    const object = this.trimmed(reported);
    const current = this.objects.get(key);
    if (type === "DELETED") {
      this.listener?.event(key, type, object);
      this.ahead.delete(key);
      if (current) this.replace(key, undefined, origin);
      return;
    }
    const overlaid = this.ahead.has(key) && current?.metadata.uid === object.metadata.uid;
    const order = overlaid ? compareVersions(object, current) : 1;
    if (!(order < 0)) this.ahead.delete(key);
    if (!(order <= 0)) this.replace(key, object, origin);
    this.listener?.event(key, type, object);
  }

  /**
   * Shows a write's response until the watch catches up. It never inserts: the object's deletion may
   * already have been seen. Readers for which `isWriter` holds know of the change, and are not woken.
   */
  overlay(response: Stored, isWriter: (reader: Reader) => boolean = () => false): void {
    const key = objectKey(response.metadata);
    const current = this.objects.get(key);
    if (current === response || current?.metadata.uid !== response.metadata.uid) return;
    const order = compareVersions(response, current);
    // Removing the last finalizer answers with new content under the old resource version.
    if (order < 0 || (order === 0 && !response.metadata.deletionTimestamp)) return;
    this.ahead.add(key);
    this.replace(key, this.trimmed(response), "write", isWriter);
  }

  /** A write's event may outrun its response, and would then look like someone else's change. */
  holdEvents(key: string): void {
    // An object that is only in a held event would escape a list that finds it gone.
    if (this.objects.has(key) && !this.held.has(key)) this.held.set(key, []);
  }

  releaseEvents(key: string): void {
    const held = this.held.get(key) ?? [];
    this.held.delete(key);
    for (const event of held) this.observe(...event);
  }

  /** A list that starts now is at least as new as every earlier write, even if etcd was restored. */
  dropOverlays(keys: Iterable<string>): void {
    for (const key of keys) this.ahead.delete(key);
  }

  private replace(
    key: string,
    object: Stored | undefined,
    origin: Origin,
    isWriter?: (reader: Reader) => boolean,
  ): void {
    const before = this.objects.get(key);
    if (object) this.objects.set(key, object);
    else this.objects.delete(key);

    const affected = [...(this.subscriptions.get(key) ?? [])];
    for (const view of this.views) view.update(key, object, affected);
    this.listener?.changed(key, object, origin);
    if (affected.length === 0 || sameContent(before, object)) return;
    for (const reader of affected) if (!isWriter?.(reader)) reader.onChange();
  }

  /** Other managers' `managedFields` are often the larger half of an object, and nothing here reads them. */
  private trimmed(object: Stored): Stored {
    const { managedFields, ...metadata } = object.metadata;
    if (!managedFields) return object;
    const ours = managedFields.filter(({ manager }) => String(manager).startsWith(this.managerPrefix));
    return copyWith(object, {
      metadata: ours.length > 0 ? copyWith(metadata, { managedFields: ours }) : metadata,
    });
  }
}
