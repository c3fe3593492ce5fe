import { create, type DescMessage, type MessageInitShape, type MessageShape } from "@bufbuild/protobuf";
import { invalid } from "./errors.js";

type Plain = Record<string, unknown>;

/**
 * Returns a maker of messages. Unlike `create`, it refuses a misspelt field. It also copies a blank instead of adding
 * fields one by one, after which V8 would hold a message as wide as a pod in a hash table, which is slow to copy.
 */
export function builder<Schema extends DescMessage>(schema: Schema) {
  const blank: Plain = Object.fromEntries(Object.entries(create(schema)));
  const members = new Map(schema.members.map((member) => [member.localName, member]));
  const lists = schema.fields.filter((field) => field.fieldKind === "list").map((field) => field.localName);
  const objects = Object.keys(blank).filter((key) => typeof blank[key] === "object" && !lists.includes(key));

  return (...parts: Partial<MessageInitShape<Schema>>[]): MessageShape<Schema> => {
    const message = { ...blank };
    for (const key of lists) message[key] = [];
    for (const key of objects) message[key] = {};
    for (const part of parts as Plain[]) {
      for (const key in part) {
        const [member, value] = [members.get(key), part[key]];
        if (!member && !key.startsWith("$")) {
          throw invalid(key, `is not a field of a ${schema.name}; check its spelling, which is in camelCase`);
        }
        if (!member || value === undefined || value === null) continue;
        if (member.kind === "field" && member.fieldKind === "map") checkMap(key, value);
        if (member.kind === "field" && member.fieldKind === "list" && !Array.isArray(value)) {
          // Each letter of a string would be taken for an element.
          throw invalid(key, "is not a list; give an array");
        }
        const nested = member.kind === "oneof" || member.message;
        message[key] = nested ? (create<DescMessage>(schema, { [key]: value } as never) as Plain)[key] : value;
      }
    }
    return message as MessageShape<Schema>;
  };
}

/** A `Map` has no keys of its own, so it would pass for an empty object. */
export function checkMap(field: string, value: unknown): void {
  if (typeof value === "object" && value !== null && !(Symbol.iterator in value)) return;
  throw invalid(field, 'is not a plain object; give one such as { key: "value" }');
}
