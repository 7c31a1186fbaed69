import { pino } from "pino";
import { onTestFinished } from "vitest";
import { Resource } from "../../src/handlers/resource.js";
import { Operator, type Stored } from "../../src/index.js";
import { rulesOf } from "../../src/operator/permissions/derive.js";
import { describeRule } from "../../src/operator/permissions/rules.js";
import { widgetSchema } from "../client/fixtures.js";

export function kind(apiVersion: string, name: string, more: object = {}): any {
  const plural = `${name.toLowerCase()}s`;
  return Resource({ apiVersion, kind: name, plural, namespaced: true, schema: { type: "object" }, ...more });
}

export function widget(group: string, more: object = {}): any {
  return kind(`${group}/v1`, "Widget", { schema: widgetSchema, statusSubresource: true, ...more });
}

const withData = { type: "object", properties: { data: { type: "object", preserveUnknown: true } } };
export const ConfigMap = kind("v1", "ConfigMap", { builtIn: true, schema: withData });
export const Secret = kind("v1", "Secret", { builtIn: true, schema: withData });

export const nothing = () => {};

export function operatorOf(options: any) {
  return new Operator({ name: "deploy.example.com", handlers: [], ...options });
}

/** The operator's rules in words, when it runs in the namespace `home`. */
export function rules(options: any) {
  return rulesOf(operatorOf(options)["~definition"], "home").map(describeRule);
}

/** An operator that stops with the test, and the warnings and errors that it logs. */
export function observed(options: any) {
  const complaints: { msg: string; error?: string }[] = [];
  const logger = pino({ level: "warn" }, { write: (line) => complaints.push(JSON.parse(line)) });
  const operator = operatorOf({ ...options, logger });
  onTestFinished(() => operator.stop());
  return { operator, complaints };
}

export const names = (objects: readonly Stored[]) => objects.map(({ metadata }) => metadata.name);
