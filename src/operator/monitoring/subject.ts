import type { Logger } from "../../base/logger.js";
import type { TransportObserver } from "../../client/transport.js";
import type { Engine } from "../../engine/engine.js";
import type { Observer } from "../../engine/cluster.js";
import type { WebhookObserver } from "../../webhooks/call.js";
import type { Finding } from "../../webhooks/wiring/findings.js";
import type { Coordinator } from "../coordination/coordinator.js";
import type { OperatorDefinition } from "../definition.js";

/** The running operator, as monitoring sees it. */
export interface Subject {
  readonly definition: OperatorDefinition;
  readonly log: Logger;
  readonly engine: Engine;
  /** Undefined without coordination, and early in the start. */
  readonly coordinator: Coordinator | undefined;
  readonly webhookPort: { readonly serving: boolean; readonly findings: readonly Finding[] };
  readonly hooks: { readonly retries: number };
  readonly phase: "starting" | "running" | "stopping";
  /** The engine, the transport and the webhooks call whichever methods this has been given, so those unused cost nothing. */
  readonly observer: Observer & TransportObserver & WebhookObserver;
}

/** Adds a wrapper around each run, outside any that is already there. */
export function wrapRuns(observer: Observer, outer: NonNullable<Observer["around"]>): void {
  const inner = observer.around;
  observer.around = inner ? (run, call) => outer(run, () => inner(run, call)) : outer;
}

/** The same for each call of a webhook. */
export function wrapWebhooks(
  observer: WebhookObserver,
  outer: NonNullable<WebhookObserver["webhook"]>,
): void {
  const inner = observer.webhook;
  observer.webhook = inner ? (call, answer) => outer(call, () => inner(call, answer)) : outer;
}
