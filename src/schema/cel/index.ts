export { rulesLeftToServer, type UncheckedRule } from "./left-to-server.js";
export { ruleProblems, statusRuleProblems } from "./rules.js";
