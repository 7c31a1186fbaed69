import { conversionPath } from "../crd/conversion.js";
import { admit } from "./admission.js";
import type { Services } from "./call.js";
import { convert } from "./conversion.js";
import { admissionPath, type WebhooksDefinition } from "./definition.js";
import type { StandIns } from "./stand-ins.js";

/** One path of the webhook server. */
export interface Endpoint {
  readonly apiVersion: string;
  readonly kind: string;
  /** In MiB. */
  readonly largestBody: number;
  /** Turns a review's `request` into its `response`. `restore` is for JSON that it encodes itself. */
  answer(request: Readonly<Record<string, unknown>>, restore: StandIns["restore"]): Promise<object>;
}

/** It holds two objects, and the API server takes none over 3 MiB. */
export const admissionReview = { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", largestBody: 8 };
/** It may hold a whole list. */
const conversionReview = { apiVersion: "apiextensions.k8s.io/v1", kind: "ConversionReview", largestBody: 64 };

export function endpointsOf(
  { admissions, conversions }: WebhooksDefinition,
  services: Services,
): Map<string, Endpoint> {
  const endpoints = new Map<string, Endpoint>();
  for (const handler of admissions) {
    endpoints.set(admissionPath(handler), {
      ...admissionReview,
      answer: (request, restore) => admit(handler, request, services, restore),
    });
  }
  const steps = [...conversions.values()].flat();
  if (steps.length > 0) {
    endpoints.set(conversionPath, {
      ...conversionReview,
      answer: (request) => convert(steps, request, services),
    });
  }
  return endpoints;
}
