import ts from "typescript";

/** A type that has lost an optional member or a parameter is still assignable, though code that names it breaks. */
export function* lostMembers(checker: ts.TypeChecker, old: ts.Type, now: ts.Type | ts.Type[], path: string): Generator<string> {
  // The depth ends the descent into a type that contains itself.
  if (path.split(/[.(]/).length > 6) return;
  const parts = (type: ts.Type): ts.Type[] =>
    type.isUnionOrIntersection() ? type.types.flatMap(parts) : type.flags & ts.TypeFlags.Object ? [type] : [];
  const typeOf = (symbol: ts.Symbol) => checker.getTypeOfSymbol(symbol);
  const successors = [now].flat().flatMap(parts);
  const signatures = successors.flatMap((type) => type.getCallSignatures());

  for (const part of parts(old).filter((type) => !successors.includes(type))) {
    if (checker.isArrayType(part)) {
      const items = successors.flatMap((type) => type.getNumberIndexType() ?? []);
      yield* lostMembers(checker, part.getNumberIndexType()!, items, `${path}.[]`);
      continue;
    }
    // Such as a Promise. Its own members stay, but those of what it holds may not.
    const { target } = part as ts.TypeReference;
    const same = successors.filter((type) => target && (type as ts.TypeReference).target === target);
    if (same.length > 0) {
      const argumentsOf = (type: ts.Type) => checker.getTypeArguments(type as ts.TypeReference);
      for (const [i, type] of argumentsOf(part).slice(0, target.typeParameters?.length).entries())
        yield* lostMembers(checker, type, same.map((other) => argumentsOf(other)[i]), path);
      continue;
    }
    for (const member of part.getProperties()) {
      const matches = successors.flatMap((type) => type.getProperties().filter(({ name }) => name === member.name));
      if (matches.length === 0) yield `${path}.${member.name} is gone`;
      else yield* lostMembers(checker, typeOf(member), matches.map(typeOf), `${path}.${member.name}`);
    }
    for (const signature of part.getCallSignatures()) {
      for (const [i, parameter] of signature.parameters.entries()) {
        const matches = signatures.flatMap(({ parameters }) => parameters[i] ?? []);
        if (matches.length === 0) yield `${path}(${parameter.name}) is gone`;
        else yield* lostMembers(checker, typeOf(parameter), matches.map(typeOf), `${path}(${parameter.name})`);
      }
      const results = signatures.map((other) => other.getReturnType());
      yield* lostMembers(checker, signature.getReturnType(), results, `${path}()`);
    }
  }
}
