import * as fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { invalidInput, type Role, Validators } from "../../src/kernel/schema/validators.ts";
import type { JsonSchema } from "../../src/model/manifest.ts";

const validators = new Validators();
afterAll(() => validators.close());

const seeded = { seed: 7, numRuns: 500 };
const check = async (schema: JsonSchema, value: unknown, role: Role = "input") =>
  validators.get(schema, role).check(structuredClone(value));
const number = { type: "number" };
const date = { type: "string", format: "date" };

describe.each([
  ["in the host", {}],
  ["in a schema process", { uniqueItems: true }],
])("%s", (_, extra) => {
  const field = (x: JsonSchema) => ({ type: "object", properties: { x }, required: ["x"], ...extra });

  test.each([
    [number, "42", 42],
    [number, "-19.90", -19.9],
    [{ type: "integer" }, ["42"], 42],
    [{ type: "boolean" }, "false", false],
    [{ type: "string", enum: ["Beijing"] }, ["Beijing"], "Beijing"],
    [date, "2024/12/31", "2024-12-31"],
    [date, "31.12.2024", "2024-12-31"],
    [date, "1/13/2024", "2024-01-13"],
    [date, "5-05-2024", "2024-05-05"],
    [date, "2 Nov 2026", "2026-11-02"],
    [date, "02-NOV-2026", "2026-11-02"],
    [date, "November 2nd, 2026", "2026-11-02"],
    [{ type: "array", items: number }, '["1", 2]', [1, 2]],
    [{ type: "object", properties: { a: number } }, '{"a": null}', {}],
    [{ properties: { a: { type: "number", default: 3 }, b: { enum: [1] } } }, { a: null, b: null }, { a: 3 }],
    [{ anyOf: [{ type: "object", properties: { a: number } }, { type: "null" }] }, { a: null }, {}],
    [{ properties: { a: { type: ["number", "null"] }, b: number } }, { a: null, b: null }, { a: null }],
    [date, "2024年1月5日", "2024-01-05"],
    [{ anyOf: [number, { type: "null" }] }, "1", 1],
    [{ type: "array", items: number }, ["1", 2], [1, 2]],
    [{ anyOf: [number, { type: "array", items: number }] }, ["1"], [1]],
  ])("%j repairs %j", async (schema, x, repaired) => {
    expect(await check(field(schema), { x })).toEqual({ value: { x: repaired }, changed: true });
    expect(await check(field(schema), { x }, "output")).toHaveProperty("issues");
  });

  test.each([
    ...[null, "", " 1", "007", "1e3", "0x10", "1,000", "1.500", "9007199254740993", true, [1, 2]].map((x) => [
      number,
      x,
    ]),
    ...[
      "03/04/2024",
      "12.11.2024",
      "13/13/2024",
      "31/04/2024",
      "0/13/2024",
      "2024/02/30",
      "24/1/2",
      "2-Nov-26",
      "31 Nov 2026",
      "2 Foo 2026",
    ].map((x) => [date, x]),
    [{ type: "integer" }, "1.5"],
    [{ type: "string" }, 42],
    [{ type: "boolean" }, "yes"],
    [{ type: "array" }, "a,b"],
    [{ type: "array" }, "{}"],
    [{ type: "array" }, "[1234567890123456789]"],
  ] as [JsonSchema, unknown][])("%j does not guess at %j", async (schema, x) => {
    expect(await check(field(schema), { x })).toMatchObject({ issues: [{ field: "x" }] });
  });

  test("a valid value is left alone, and defaults fill in only input", async () => {
    expect(await check(field({ type: ["string", "number"] }), { x: "42" })).toEqual({
      value: { x: "42" },
      changed: false,
    });
    const schema = { properties: { n: { default: 3 }, note: { type: "string", default: null } }, ...extra };
    expect(await check(schema, {})).toEqual({ value: { n: 3 }, changed: true });
    expect(await check(schema, {}, "output")).toEqual({ value: {}, changed: false });
  });

  test("a null stays where it is required, an item or an entry", async () => {
    expect(await check(field(number), { x: null })).toMatchObject({ issues: [{ received: "null" }] });
    expect(await check(field({ items: number }), { x: [null] })).toHaveProperty("issues");
    expect(await check(field({ additionalProperties: number }), { x: { a: null } })).toHaveProperty("issues");
    // Also where the entry has the name of a property elsewhere.
    expect(await check(field({ additionalProperties: number }), { x: { x: null } })).toHaveProperty("issues");
  });

  test("issues give field, expected and received, and are few and short", async () => {
    expect(await check(field(number), { y: 1 })).toEqual({
      issues: [
        { field: "y", expected: "no such field (known: x)", received: "1" },
        { field: "x", expected: "number", received: "nothing" },
      ],
    });
    const checked = await check(field({ items: number }), { x: Array(50).fill("z".repeat(999)) });
    const issues = "issues" in checked ? checked.issues : [];
    expect(issues).toHaveLength(10);
    expect(invalidInput(issues).message).toMatch(
      /^The input is not valid. x\[0\]: expected number, received "z{59}…; .* and 7 more.$/,
    );
  });

  test.each<[object, boolean]>([
    [{ type: "object" }, false],
    [{ properties: { a: number } }, false],
    [{ properties: { a: number }, not: { required: ["b", "c"] } }, false],
    [{ type: "object", additionalProperties: number }, true],
    [{ allOf: [{ properties: { a: number } }, { properties: { b: number } }] }, true],
    [{ oneOf: [{ required: ["a"] }, { required: ["b"] }] }, true],
    [{ $ref: "#/$defs/x", $defs: { x: { properties: { b: number } } } }, true],
    [{ $ref: "#/$defs/x", $defs: { x: { properties: { a: number } } } }, false],
    [{ patternProperties: { "^b": number } }, true],
    [{ patternProperties: { "^a": number } }, false],
  ])("%j takes the argument b: %s", async (schema, taken) => {
    expect("value" in (await check({ ...schema, ...extra }, { b: 1 }))).toBe(taken);
    expect(await check({ ...schema, ...extra }, { b: 1 }, "output")).toHaveProperty("value");
  });
});

test("text becomes a number only if the number spells the same digits", async () => {
  const text = fc.oneof(
    fc.string({ unit: fc.constantFrom(..."00019.-e "), maxLength: 20 }),
    fc.double().map(String),
  );
  const property = fc.asyncProperty(text, async (given) => {
    const checked = await check(number, given);
    if ("value" in checked)
      expect(given).toMatch(new RegExp(`^${RegExp.escape(String(checked.value))}(\\.0+|(?<=\\.\\d+)0+)?$`));
  });
  await fc.assert(property, seeded);
  await fc.assert(
    fc.asyncProperty(
      fc.maxSafeInteger(),
      async (value) => void expect(await check(number, String(value))).toMatchObject({ value }),
    ),
    seeded,
  );
});

test("a year-first date keeps its day", async () => {
  const days = fc.date({ min: new Date("1000-01-01"), max: new Date("9999-01-01"), noInvalidDate: true });
  const property = fc.asyncProperty(days, async (day) => {
    const given = `${day.getUTCFullYear()}/${day.getUTCMonth() + 1}/${day.getUTCDate()}`;
    expect(await check(date, given)).toMatchObject({ value: day.toISOString().slice(0, 10) });
  });
  await fc.assert(property, seeded);
});
