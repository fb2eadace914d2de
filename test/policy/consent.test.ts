import { expect, test } from "vitest";
import type { Manifest } from "../../src/model/manifest.ts";
import { checkCapabilities } from "../../src/policy/declaration.ts";
import { declaresAnything, describeCapabilities } from "../../src/policy/describe.ts";
import { widening } from "../../src/policy/widening.ts";
import { manifestOf, refusalOf } from "./fixtures.ts";

const api = "https://api.example.com";
const base = {
  fs: { read: ["reports/**"] },
  net: [{ origin: api, methods: ["GET", "POST"] }],
  secrets: { KEY: [api] },
};
const manifest = manifestOf("exec", base);

test.each<[Manifest, RegExp]>([
  [manifestOf("read", { fs: { write: ["a"] } }), /needs the exec level/],
  [manifestOf("exec", { fs: { delete: ["a"] } }), /needs the dangerous level/],
  [manifestOf("exec", { net: [{ origin: api, methods: ["DELETE"] }] }), /needs the dangerous level/],
  [manifestOf("read", { fs: { read: ["../a"] } }), /inside the workspace/],
  [manifestOf("read", { net: [{ origin: `${api}/v1` }] }), /not an origin/],
  [manifestOf("read", { net: [{ origin: api, paths: ["v1"] }] }), /starts with \//],
  [manifestOf("read", { net: [{ origin: "${config.url}" }] }), /Add url to config/],
  [manifestOf("read", { secrets: { KEY: [api] } }), /not among/],
  [manifestOf("read", { secrets: { "my key": [] } }), /secret's name/],
  [manifestOf("read", { net: [{ origin: "*" }], secrets: { KEY: ["*"] } }), /any origin/],
])("a bad declaration is refused, case %#", (bad, reason) => {
  const refusal = refusalOf(() => checkCapabilities(bad));
  expect(refusal).toMatch(/^invalid_manifest/);
  expect(refusal).toMatch(reason);
});

test("consent lists each capability, and points out outward writes and files with network", () => {
  expect(refusalOf(() => checkCapabilities(manifest))).toBe("");
  expect(describeCapabilities(manifest)).toEqual({
    lines: [
      "Read workspace files matching reports/**",
      `Send GET, POST requests to ${api}`,
      `Send the secret KEY, which it cannot read, to ${api}`,
    ],
    warnings: [
      expect.stringContaining("change things"),
      expect.stringContaining("both read files and reach the network"),
    ],
  });
  expect(describeCapabilities(manifestOf("read", { net: [{ origin: api }] })).warnings).toEqual([]);
  expect([manifest, manifestOf("exec")].map(declaresAnything)).toEqual([true, false]);
});

test("a publisher's text cannot steer the terminal", () => {
  expect(describeCapabilities(manifestOf("read", { tools: ["a\u001b[2K\u202e"] })).lines).toEqual([
    "Use the tool a\\u{1b}[2K\\u{202e}",
  ]);
});

test.each<[string, Manifest, number]>([
  ["the same", manifest, 0],
  [
    "less",
    manifestOf("read", {
      fs: { read: ["reports/a/*.csv"] },
      net: [{ origin: api, methods: ["GET"], paths: ["/a"] }],
    }),
    0,
  ],
  ["a level", manifestOf("dangerous", base), 1],
  ["a dotfile", manifestOf("exec", { fs: { read: ["reports/.env"] } }), 1],
  ["a dotfile in braces", manifestOf("exec", { fs: { read: ["reports/{a,.env}"] } }), 1],
  ["all methods", manifestOf("exec", { net: [{ origin: api }] }), 1],
  ["a secret", manifestOf("exec", { ...base, secrets: { OTHER: [api] } }), 1],
  ["storage and a tool", manifestOf("exec", { kv: true, tools: ["sql"] }), 2],
  ["the worker runtime", manifestOf("exec", base, { runtime: "worker" }), 1],
])("an upgrade that asks %s", (_, after, count) => {
  expect(widening({ manifest }, { manifest: after })).toHaveLength(count);
});

test("pointing a setting at another host widens", () => {
  const configured = manifestOf("read", { net: [{ origin: "${config.url}" }] });
  const at = (url: string) => ({ manifest: configured, config: { url } });
  expect(widening(at(api), at(`${api}/v2`))).toEqual([]);
  expect(widening(at(api), at("https://b.test"))).toEqual(["Send GET and HEAD requests to https://b.test"]);
});
