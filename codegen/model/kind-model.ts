import type { KindDefinition } from "../../src/crd/crd.js";
import { exportName } from "./layout.js";
import { Names, pascalCase, singular } from "./names.js";
import { shapeOfKind, type Shape, type Struct } from "./shapes.js";

/** A named type. If an earlier one has the same struct, this is only another name for that. */
export interface Declaration {
  readonly name: string;
  readonly inputName: string;
  readonly struct: Struct;
}

/** The names and types of one generated file. */
export interface KindModel {
  /** Differs from `exportName` when the kind is called like something that the file needs. */
  readonly className: string;
  readonly exportName: string;
  readonly builderName: string;
  readonly root: Declaration;
  /** Absent if results have nothing to write to. */
  readonly status: { readonly name: string; readonly shape: Shape } | undefined;
  /** The root, then level by level what it holds. */
  readonly declarations: readonly Declaration[];
  /** The declaration that spells a struct out. */
  readonly spelling: ReadonlyMap<Struct, Declaration>;
}

/**
 * Names each object after the last two steps of its path, with the kind in front near the root:
 * `WidgetSpec`, `WidgetSpecSource`, `SourceSecretRef`. So a name stays short at any depth, and depends
 * on no other field unless that has the same last two steps.
 */
export function modelKind(definition: KindDefinition): KindModel {
  const names = new Names();
  const kind = pascalCase(definition.kind);
  const className = names.claim(kind, `${kind}Kind`);
  const struct = shapeOfKind(definition);
  const root = { name: names.claim(`${className}Object`), inputName: `${className}Input`, struct };
  const builderName = names.claim(`${className}StatusBuilder`);
  const statusName = names.claim(`${className}Status`);
  const statusShape = struct.fields.find(({ name }) => name === "status")?.shape;
  const status =
    statusShape && isWritable(statusShape) ? { name: statusName, shape: statusShape } : undefined;

  const declarations: Declaration[] = [root];
  const spelling = new Map([[struct, root]]);
  const declare = (name: string, struct: Struct): void => {
    const declaration = { name, inputName: `${name}Input`, struct };
    declarations.push(declaration);
    if (!spelling.has(struct)) spelling.set(struct, declaration);
  };
  const seen = new Set<string>();
  const queue = [{ struct, words: [] as string[] }];
  for (const parent of queue) {
    for (const field of parent.struct.fields) {
      const struct = structIn(field.shape);
      if (!struct) continue;
      const word = pascalCase(field.name) || "Field";
      const words = [...parent.words, field.shape.is === "object" ? word : singular(word)];
      const short = words.length <= 2 ? className + words.join("") : words.slice(-2).join("");
      const isStatus = field.shape === statusShape && field.shape.is === "object";
      if (seen.has(`${struct.id} ${short}`) && !isStatus) continue;
      seen.add(`${struct.id} ${short}`);

      const longer = [3, 4, 5].map((count) => words.slice(-count).join(""));
      const name = isStatus ? statusName : names.claim(short, ...longer);
      const variants = spelling.has(struct) ? [] : struct.variants;
      declare(name, struct);
      for (const { label, struct } of variants)
        declare(names.claim(name + (pascalCase(label) || "Empty")), struct);
      queue.push({ struct, words });
    }
  }
  return {
    className,
    exportName: exportName(definition.kind),
    builderName,
    root,
    status,
    declarations,
    spelling,
  };
}

/** An object that prunes every key can hold no result. */
function isWritable(shape: Shape): boolean {
  return shape.is === "object" || (shape.is === "map" && shape.of.is !== "never");
}

function structIn(shape: Shape): Struct | undefined {
  if (shape.is === "list" || shape.is === "map") return structIn(shape.of);
  return shape.is === "object" ? shape.struct : undefined;
}
