import type { CelFunc, CelInput } from "@bufbuild/cel";
import { own } from "../../../base/json.js";
import { checkedFormat, type Format } from "../../formats/index.js";
import { cel } from "../../libraries.js";
import {
  asPrefix,
  dnsLabel,
  dnsSubdomain,
  labelValue,
  letterFirstDnsLabel,
  qualifiedName,
} from "../../metadata/names.js";
import { box, Opaque, optional } from "../opaque.js";
import { func, methodsOf } from "./declare.js";

const formats: Readonly<Record<string, Format>> = {
  dns1123Label: dnsLabel,
  dns1123Subdomain: dnsSubdomain,
  dns1035Label: letterFirstDnsLabel,
  dns1123LabelPrefix: asPrefix(dnsLabel),
  dns1123SubdomainPrefix: asPrefix(dnsSubdomain),
  dns1035LabelPrefix: asPrefix(letterFirstDnsLabel),
  qualifiedName,
  labelValue,
  ...Object.fromEntries(
    ["uri", "uuid", "byte", "date", "datetime"].map((name) => [name, checkedFormat(name)!]),
  ),
};

class NamedFormat extends Opaque {
  constructor(readonly identity: Format) {
    super();
  }

  /** An optional list of complaints, empty if the text is valid. */
  validate(text: string): CelInput {
    return optional(
      this.identity.test(text) ? undefined : cel().celList([`must be ${this.identity.expected}`]),
    );
  }
}

export function formatFunctions(): CelFunc[] {
  return [
    ...Object.entries(formats).map(([name, format]) =>
      func(`format.${name}`, [], () => new NamedFormat(format)),
    ),
    func("format.named", ["string"], (name) => {
      const format = own(formats, name);
      return optional(format && box(new NamedFormat(format)));
    }),
    ...methodsOf(NamedFormat),
  ];
}
