import ts from "typescript";
import { looksGenerated } from "../../output/folder.js";

/** An object, or a part of one, that the operator's code sends to the API server. */
export interface Payload {
  readonly type: ts.Type;
  /** Whether the compiler holds it to the kind's generated type. */
  readonly isChecked: boolean;
  /** A `patch` leaves the other fields as they are. So does a `mutation`, which may also pass them through. */
  readonly form: "whole" | "patch" | "mutation";
}

/** `unseen` stands for a value that is there or may be, but that the compiler does not check. */
export type Presence = "absent" | "checked" | "unseen";

/** Whether a payload has a value at a path of a schema, as far as its type tells. */
export function presenceAt(checker: ts.TypeChecker, payload: Payload, path: readonly string[]): Presence {
  let types = [payload.type];
  for (let depth = 0; ; depth++) {
    types = types
      .flatMap((type) => (type.isUnion() ? type.types : [type]))
      .filter(({ flags }) => !(flags & ts.TypeFlags.VoidLike));
    if (types.some(({ flags }) => flags & (ts.TypeFlags.Any | ts.TypeFlags.Unknown))) return "unseen";
    if (types.every(({ flags }) => flags & ts.TypeFlags.Never)) return "absent";
    const step = path[depth];
    if (step === undefined) return payload.isChecked ? "checked" : "unseen";
    types = types.flatMap((type) => {
      const indexed = step === "[]" ? type.getNumberIndexType() : type.getStringIndexType();
      // What a mutation spreads from the object that it was given is the client's, and not the operator's.
      const isPassedOn = (field: ts.Symbol): boolean =>
        payload.form === "mutation" && isGenerated(field) && (depth === 0 || !isGenerated(type.getSymbol()));
      const fields = type
        .getProperties()
        .filter((field) => (step === "*" || field.name === step) && !isPassedOn(field));
      return [...fields.map((field) => checker.getTypeOfSymbol(field)), ...(indexed ? [indexed] : [])];
    });
  }
}

function isGenerated(symbol: ts.Symbol | undefined): boolean {
  return symbol?.declarations?.some((one) => looksGenerated(one.getSourceFile().text)) ?? false;
}
