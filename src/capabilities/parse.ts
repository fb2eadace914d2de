import type { Args, Note, Request, RequestName } from "../../sandbox/protocol/requests.ts";
import { SkillcellError } from "../model/errors.ts";
import { nestsDeeper } from "../model/json.ts";

type Field = [expected: string, test: (value: unknown) => boolean];
type Shape = Record<string, Field>;

/** Parsing stops every other call of the host, and takes many times the text's memory. Bytes travel apart. */
const maxLength = 2 ** 22;

const text: Field = ["text", (value) => typeof value === "string"];
const number: Field = ["a number", Number.isFinite];
const integer: Field = ["an integer", Number.isSafeInteger];
const json: Field = ["a JSON value", (value) => value !== undefined];
const pairs: Field = [
  "pairs of text",
  (value) =>
    Array.isArray(value) &&
    value.every((pair) => Array.isArray(pair) && pair.length === 2 && pair.every(text[1])),
];
const oneOf = (...choices: unknown[]): Field => [choices.join(" or "), (value) => choices.includes(value)];
const optional = ([expected, test]: Field): Field => [
  expected,
  (value) => value === undefined || test(value),
];

const file = { area: oneOf("workspace", "tmp"), path: text };

const requests: { [Name in RequestName]: Record<keyof Args<Name>, Field> } = {
  "fs.read": file,
  "fs.write": { ...file, flag: optional(oneOf("a", "wx")) },
  "fs.list": file,
  "fs.stat": file,
  "fs.remove": file,
  "kv.get": { key: text },
  "kv.set": { key: text, value: json },
  "kv.delete": { key: text },
  "kv.list": { prefix: text },
  tool: { name: text, input: optional(json) },
  attach: { name: text },
  asset: { path: text },
  fetch: {
    id: integer,
    url: text,
    method: text,
    headers: pairs,
    redirect: oneOf("follow", "manual", "error"),
  },
  "fetch.read": { id: integer },
  "fetch.abort": { id: integer },
  "secret.hmac": {
    name: text,
    hash: oneOf("sha1", "sha256", "sha384", "sha512"),
    encoding: oneOf("hex", "base64", "base64url"),
  },
};

const notes: Record<Note["type"], Shape> = {
  log: { level: oneOf("debug", "info", "warn", "error"), message: text },
  progress: { message: optional(text), progress: optional(number), total: optional(number) },
  step: { name: text, startedAt: number, durationMs: number, attempts: integer, error: optional(text) },
};

export function parseRequest(source: string, maxDepth: number): Request {
  return parse(source, maxDepth, "op", requests) as Request;
}

export function parseNote(source: string): Note {
  return parse(source, 0, "type", notes) as Note;
}

/** The result holds only the fields of its shape. `maxDepth` is that of a field's value. */
function parse(source: string, maxDepth: number, tag: string, shapes: Record<string, Shape>) {
  if (source.length > maxLength) {
    throw new SkillcellError("too_large", `The request is longer than ${maxLength} characters.`, {
      hint: "Pass large data as a file.",
    });
  }
  if (nestsDeeper(source, maxDepth + 1)) {
    throw new SkillcellError("too_large", `The request is nested more than ${maxDepth} deep.`, {
      hint: "Flatten the value, or raise limits.depth in the policy.",
    });
  }
  let given: Record<string, unknown> | null;
  try {
    given = JSON.parse(source);
  } catch {
    throw malformed("The request is not JSON.");
  }
  const name = given?.[tag];
  if (typeof name !== "string" || !Object.hasOwn(shapes, name)) throw malformed("There is no such request.");
  const parsed: Record<string, unknown> = { [tag]: name };
  const shape = shapes[name] as Shape;
  for (const field in shape) {
    const [expected, test] = shape[field] as Field;
    const value = given?.[field];
    if (!test(value)) throw malformed(`In ${name}, "${field}" must be ${expected}.`);
    if (value !== undefined) parsed[field] = value;
  }
  return parsed;
}

function malformed(message: string): SkillcellError {
  return new SkillcellError("invalid_input", message, { hint: "Check the arguments of the ctx call." });
}
