import ts from "typescript";

/** The declarations of one API report. */
export interface Report {
  imports: string[];
  /** A function has one for each overload. */
  declarations: Map<string, ts.Statement[]>;
  /** From the name that users import to the name that is declared. */
  exports: Map<string, string>;
}

export function readReport(markdown: string): Report {
  const code = /^```ts\n([^]*)^```/m.exec(markdown)![1].replace(/^ *\/\/.*\n/gm, "");
  const report: Report = { imports: [], declarations: new Map(), exports: new Map() };
  for (const statement of ts.createSourceFile("report.ts", code, ts.ScriptTarget.Latest, true).statements) {
    if (ts.isImportDeclaration(statement)) {
      report.imports.push(statement.getText());
    } else if (ts.isExportDeclaration(statement)) {
      for (const { name, propertyName = name } of (statement.exportClause as ts.NamedExports).elements)
        report.exports.set(name.text, propertyName.text);
    } else {
      const named: any = ts.isVariableStatement(statement) ? statement.declarationList.declarations[0] : statement;
      const name = named.name.text;
      report.declarations.set(name, [...(report.declarations.get(name) ?? []), statement]);
      if (statement.getText().startsWith("export ")) report.exports.set(name, name);
    }
  }
  return report;
}

export function typeParametersOf(statement: ts.Statement): readonly ts.TypeParameterDeclaration[] {
  return ts.isFunctionDeclaration(statement) ? [] : ((statement as any).typeParameters ?? []);
}

export function isValue(statement: ts.Statement): boolean {
  return !ts.isInterfaceDeclaration(statement) && !ts.isTypeAliasDeclaration(statement);
}
