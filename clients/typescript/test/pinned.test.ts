// Holds the package's exports to pinned/typescript.txt. With PIN=1, adds the new ones.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import * as values from "@berth-scheduler/client";
import ts from "typescript";

const dist = fileURLToPath(new URL("../../dist/", import.meta.url));
const pinned = fileURLToPath(new URL("../../../../pinned/typescript.txt", import.meta.url));

const program = ts.createProgram([`${dist}index.d.ts`], {
  strict: true,
  module: ts.ModuleKind.NodeNext,
  lib: ["lib.es2023.d.ts"],
  types: [],
});
const checker = program.getTypeChecker();

const isIn = (folder: string, node: ts.Node) => node.getSourceFile().fileName.startsWith(folder);
/** What is generated follows the protos, which buf holds. */
const isGenerated = (node: ts.Node) => isIn(`${dist}gen/`, node);
/** Types are given as they are written, so that what is added to one changes no line that mentions it. */
const written = (type?: ts.Node) => type?.getText().replace(/\s+/g, " ");

/** Leaves out the parameters' names, on which no caller depends. */
function signature({ parameters, type }: ts.SignatureDeclaration): string {
  const each = parameters.map((p) => `${p.dotDotDotToken ? "..." : ""}${written(p.type)}${p.questionToken ? "?" : ""}`);
  return `(${each.join(", ")})${type ? `: ${written(type)}` : ""}`;
}

function* memberLines(owner: string, member: ts.Symbol): Generator<string> {
  for (const declaration of member.declarations ?? []) {
    const name = ts.getNameOfDeclaration(declaration);
    if (!name || ts.isPrivateIdentifier(name) || !isIn(dist, declaration)) continue;
    const path = `${owner}.${name.getText()}${member.flags & ts.SymbolFlags.Optional ? "?" : ""}`;
    if (isGenerated(declaration)) {
      yield path;
    } else if (ts.isMethodDeclaration(declaration)) {
      yield path + signature(declaration);
    } else {
      yield `${path}: ${written((declaration as ts.PropertyDeclaration).type)}`;
      const type = checker.getTypeOfSymbol(member);
      const words = type.isUnion() ? type.types.filter((choice) => choice.isStringLiteral()) : [];
      // Those in capitals are gRPC's codes and the protos' enum values.
      for (const { value } of words) if (value !== value.toUpperCase()) yield `${path} may be "${value}"`;
    }
  }
}

/** Gives a line to each name, member and overload, so that adding one changes no other. */
function* exportLines(exported: ts.Symbol): Generator<string> {
  const { name } = exported;
  const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
  yield `${name} is a ${name in values ? "value" : "type"}`;
  for (const declaration of symbol.declarations?.filter((each) => !isGenerated(each)) ?? []) {
    if (ts.isFunctionDeclaration(declaration)) {
      yield name + signature(declaration);
    } else if (ts.isTypeAliasDeclaration(declaration)) {
      yield `${name} = ${written(declaration.type)}`;
    } else {
      for (const member of checker.getDeclaredTypeOfSymbol(symbol).getProperties()) yield* memberLines(name, member);
    }
    if (ts.isClassDeclaration(declaration) && name in values) {
      for (const made of declaration.members.filter(ts.isConstructorDeclaration)) yield `${name}.new${signature(made)}`;
      const parent = Object.getPrototypeOf(Reflect.get(values, name)).name;
      if (parent in values) yield `${name} extends ${parent}`;
    }
  }
}

test("all that is pinned is still exported", () => {
  const index = checker.getSymbolAtLocation(program.getSourceFile(`${dist}index.d.ts`) as ts.Node) as ts.Symbol;
  const present = new Set(checker.getExportsOfModule(index).flatMap((each) => [...exportLines(each)]));
  const gone = readFileSync(pinned, "utf8")
    .split(/\r?\n/)
    .filter((line) => line && !present.has(line));
  const advice = "pins these, which are gone or have changed; keep them, and add the new beside them";
  assert.ok(gone.length === 0, `${pinned} ${advice}:\n\t${gone.join("\n\t")}`);
  if (process.env.PIN) writeFileSync(pinned, `${[...present].sort().join("\n")}\n`);
});
