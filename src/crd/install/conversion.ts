import { parseRequestUri } from "../../schema/formats/url.js";
import { dnsSubdomain, letterFirstDnsLabel } from "../../schema/metadata/names.js";
import type { Path, Problem } from "../../schema/problem.js";
import type { Conversion } from "./envelope.js";

const problem = (path: Path, message: string): Problem => ({
  path: ["webhook", ...path],
  rule: "conversion",
  message,
});

/** Paths start at `spec.conversion`. */
export function* conversionProblems({ strategy, webhook }: Conversion): Iterable<Problem> {
  const { clientConfig, conversionReviewVersions: versions = [] } = webhook ?? {};
  if (strategy === "None") {
    if (clientConfig || versions.length > 0)
      yield problem([], "needs strategy: Webhook; set that, or remove it");
    return;
  }

  if (!versions.includes("v1") && !versions.includes("v1beta1"))
    yield problem(["conversionReviewVersions"], "must include v1");
  for (const [index, version] of versions.entries()) {
    if (versions.indexOf(version) < index || !letterFirstDnsLabel.test(version)) {
      yield problem(["conversionReviewVersions", index], "must be a version such as v1, named once");
    }
  }
  const { url, service } = clientConfig ?? {};
  if ((url === undefined) === (service === undefined))
    yield problem(["clientConfig"], "must have either url or service");
  if (url !== undefined && !isWebhookUrl(url)) {
    yield problem(["clientConfig", "url"], "must be https://host/path, with no user, query or fragment");
  }
  const [start, ...segments] = (service?.path ?? "").replace(/\/$/, "").split("/");
  if (start !== "" || !segments.every(dnsSubdomain.test)) {
    yield problem(
      ["clientConfig", "service", "path"],
      "must be a path of lower-case segments, such as /convert",
    );
  }
}

function isWebhookUrl(text: string): boolean {
  const url = parseRequestUri(text.replace(/#$/, ""));
  return url?.scheme === "https" && url.host !== "" && url.query === "" && !/^[^/]*\/\/[^/]*@|#./.test(text);
}
