import { isMapping } from "../model/json.ts";
import type { Node } from "./walk.ts";

// Loading ajv and compiling cost more than all the rest of a first call. So while a schema is new, and
// uses only the commonest keywords, it is read directly. This can only accept: ajv judges all else.

const types = new Map<unknown, (value: unknown) => boolean>([
  ["string", (value) => typeof value === "string"],
  ["number", Number.isFinite],
  ["integer", Number.isInteger],
  ["boolean", (value) => typeof value === "boolean"],
  ["null", (value) => value === null],
  ["array", Array.isArray],
  ["object", isMapping],
]);

const isText = (held: unknown): boolean => typeof held === "string";
const isFlag = (held: unknown): boolean => typeof held === "boolean";
const isCount = (held: unknown): boolean => Number.isInteger(held) && (held as number) >= 0;
const isSetOf = (held: unknown, test: (item: unknown) => boolean): held is unknown[] =>
  Array.isArray(held) && held.every(test) && new Set(held).size === held.length;

/** Each keyword, and whether what it holds is well formed. */
const keywords = new Map<string, (held: unknown) => boolean>([
  ["type", (held) => types.has(held)],
  ["title", isText],
  ["description", isText],
  ["examples", Array.isArray],
  ["sensitive", isFlag],
  ["default", (held) => isText(held) || isFlag(held) || Number.isFinite(held)],
  ["enum", (held) => isSetOf(held, (item) => isText(item) || Number.isFinite(item)) && held.length > 0],
  ["minimum", Number.isFinite],
  ["maximum", Number.isFinite],
  ["minLength", isCount],
  ["maxLength", isCount],
  ["minItems", isCount],
  ["maxItems", isCount],
  ["items", isPlain],
  ["required", (held) => isSetOf(held, isText)],
  ["additionalProperties", isFlag],
  [
    "properties",
    (held) =>
      isMapping(held) &&
      Object.keys(held).every((name) => !(name in Object.prototype) && isPlain(held[name])),
  ],
]);

interface Plain {
  type?: string;
  default?: unknown;
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  items?: Plain;
  required?: string[];
  additionalProperties?: boolean;
  properties?: Record<string, Plain>;
}

/** Whether a schema is well formed and uses only those keywords. Ask only of one with a known weight. */
export function isPlain(schema: unknown): schema is Plain {
  return (
    isMapping(schema) && Object.keys(schema).every((keyword) => keywords.get(keyword)?.(schema[keyword]))
  );
}

function acceptsObject(schema: Plain, value: Node, fill: boolean, closed: boolean): boolean {
  const { properties = {}, required = [] } = schema;
  for (const [name, property] of Object.entries(properties)) {
    if (fill && value[name] === undefined && property.default !== undefined) value[name] = property.default;
    if (value[name] !== undefined && !accepts(property, value[name], fill)) return false;
  }
  const isOpen = schema.additionalProperties ?? !closed;
  return (
    required.every((name) => Object.hasOwn(value, name)) &&
    (isOpen || Object.keys(value).every((name) => Object.hasOwn(properties, name)))
  );
}

/** True only if the value is certainly valid. `fill` applies defaults, and `closed` doubts unknown names. */
export function accepts(schema: Plain, value: unknown, fill: boolean, closed = false): boolean {
  if (schema.type && !types.get(schema.type)?.(value)) return false;
  if (schema.enum && !schema.enum.includes(value)) return false;
  if (typeof value === "number")
    return value >= (schema.minimum ?? -Infinity) && value <= (schema.maximum ?? Infinity);
  // A character is one or two UTF-16 units.
  if (typeof value === "string")
    return (
      Math.ceil(value.length / 2) >= (schema.minLength ?? 0) && value.length <= (schema.maxLength ?? Infinity)
    );
  if (!Array.isArray(value)) return !isMapping(value) || acceptsObject(schema, value, fill, closed);
  const { items, minItems = 0, maxItems = Infinity } = schema;
  return (
    value.length >= minItems &&
    value.length <= maxItems &&
    (!items || value.every((item) => accepts(items, item, fill)))
  );
}
