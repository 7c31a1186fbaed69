import type { CelFunc } from "@bufbuild/cel";
import { func } from "./library/declare.js";

/** The server's limits on the work of one rule, and of all the rules of one write. */
const limits = { rule: 1_000_000, object: 10_000_000 };

/**
 * Counts the work of an object's rules. The count is never above the server's, so what passes a limit here does
 * there: it covers only loops, and in those only the steps that are always taken and never free.
 */
export class CostMeter {
  #ofRule = 0;
  #ofObject = 0;

  /** Why the server has stopped, and runs no further rule. */
  get exceeded(): string | undefined {
    if (this.#ofRule > limits.rule)
      return "the rule passes the API server's cost limit on a value this large";
    return this.#ofObject > limits.object
      ? "the rules pass the API server's cost limit for one object"
      : undefined;
  }

  measure<T>(evaluate: () => T): T {
    this.#ofRule = 0;
    charge = (cost) => {
      this.#ofRule += cost;
      this.#ofObject += cost;
      if (this.exceeded) throw new Error(this.exceeded);
    };
    return evaluate();
  }
}

/** Evaluation is synchronous, so there is one meter at a time. */
let charge: (cost: number) => void = () => undefined;

/** What `syntax.ts` puts around the parts of a rule that repeat. */
export function costFunctions(): CelFunc[] {
  return [
    func("__charge", ["int", "any"], (cost, value) => (charge(Number(cost)), value)),
    func("__chargeItems", ["list"], (list) => (charge(list.size), list)),
    func("__chargeItems", ["map"], (map) => map),
  ];
}
