import type { core, ZodType } from "zod";
import { type ErrorCode, SkillcellError } from "./errors.ts";
import { nearest, suggest } from "./nearest.ts";
import { printable, quote } from "./text.ts";

export type Path = readonly PropertyKey[];
export type SchemaIssue = core.$ZodIssue;

const reported = 8;
const typeNames: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a mapping of keys to values",
  record: "a mapping of keys to values",
};

function describe(value: unknown): string {
  if (value === undefined || value === null) return "nothing";
  if (typeof value === "string") return quote(value);
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a mapping";
  return String(value);
}

/** The keys of a mapping, also of one that is optional or transformed. */
function shapeOf(schema: core.$ZodType | undefined): core.$ZodShape {
  if (!schema) return {};
  const def = schema._zod.def as { shape?: core.$ZodShape; innerType?: core.$ZodType; in?: core.$ZodType };
  return def.shape ?? shapeOf(def.innerType ?? def.in);
}

/** Words for the issues that a schema has no message of its own for. */
function wording(issue: core.$ZodRawIssue): string | undefined {
  if (issue.code === "unrecognized_keys") {
    const shape = Object.entries(shapeOf(issue.inst as core.$ZodType | undefined));
    const known = shape.map(([name]) => name);
    const advise = (key: string): string => {
      const [parent] = shape.find(([, inner]) => Object.hasOwn(shapeOf(inner), key)) ?? [];
      return parent && !nearest(key, known) ? `Put it under "${parent}".` : suggest(key, known);
    };
    const keys = issue.keys.slice(0, reported);
    return keys.map((key) => `unknown key ${quote(key)}. ${advise(key)}`).join(" Also: ");
  }
  const lacking = issue.input === undefined;
  if (issue.code === "invalid_value") {
    const cause = lacking ? "is missing" : `cannot be ${describe(issue.input)}`;
    return `${cause}. ${suggest(issue.input, issue.values.map(String))}`;
  }
  if (issue.code === "invalid_type") {
    const type = typeNames[issue.expected] ?? issue.expected;
    if (lacking) return `is missing. Add it, as ${type}.`;
    return `must be ${type}${issue.expected === "array" ? " such as [a, b]" : ""}, but is ${describe(issue.input)}.`;
  }
  if (issue.code === "invalid_union") {
    return lacking ? "is missing. Add it." : `cannot be ${describe(issue.input)}.`;
  }
  return undefined;
}

/** Of a union's complaints, only those of the form that the writer was aiming at help. */
function unfold(issue: SchemaIssue): SchemaIssue[] {
  if (issue.code === "invalid_key") return issue.issues.map((inner) => ({ ...inner, path: issue.path }));
  if (issue.code !== "invalid_union") return [issue];
  const aimed = issue.errors
    .filter((form) => !form.some((inner) => inner.code === "invalid_type" && inner.path.length === 0))
    .sort((a, b) => a.length - b.length)[0];
  return aimed?.flatMap((inner) => unfold({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue];
}

export function applySchema<T>(value: unknown, schema: ZodType<T>): { data: T } | { issues: SchemaIssue[] } {
  const result = schema.safeParse(value, { error: wording, reportInput: true });
  return result.success ? { data: result.data } : { issues: result.error.issues.flatMap(unfold) };
}

/** One line for each issue. `place` names the file, and the line if it knows it. */
export function refusal(
  issues: SchemaIssue[],
  code: ErrorCode,
  place: (path: Path) => string,
): SkillcellError {
  // A misspelt key comes first, because it explains the missing one.
  const unknown = (issue: SchemaIssue): number => Number(issue.code === "unrecognized_keys");
  const shown = issues.toSorted((a, b) => unknown(b) - unknown(a)).slice(0, reported);
  const field = (issue: SchemaIssue): string => printable(issue.path.join(".").slice(0, 200));
  const lines = shown.map((issue) => {
    const path = issue.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
    return `${place(path)}: ${issue.path.length > 0 ? `${field(issue)}: ` : ""}${issue.message}`;
  });
  if (issues.length > reported) lines.push(`…and ${issues.length - reported} more.`);
  return new SkillcellError(code, lines.join("\n"), {
    hint: `Correct ${issues.length > 1 ? "these" : "it"} and try again.`,
    issues: shown.map((issue) => ({
      field: field(issue),
      expected: issue.message,
      received: describe(issue.input),
    })),
  });
}

/** Checks a document that is already parsed. This file loads no YAML parser. */
export function checkDocument<T>(value: unknown, source: string, schema: ZodType<T>, code: ErrorCode): T {
  const result = applySchema(value, schema);
  if ("issues" in result) throw refusal(result.issues, code, () => source);
  return result.data;
}
