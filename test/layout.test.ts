import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

/** From the top down, as in docs/architecture.md. */
const layers = ["entry", "console", "operations", "services", "kernel", "store", "model", "installation.ts"];
/** Raise it only for what a promise of the sandbox rests on. */
const kernelLines = 15_900;

const sources = new Map(
  globSync("{src,sandbox}/**/*.{ts,tsx}").map((file) => [file, readFileSync(file, "utf8")]),
);
const imports = [...sources].flatMap(([file, text]) =>
  [...text.matchAll(/[^;"]*?(?:from |import ?\(?)"(\.[^"]+)"/g)].map(([whole, path]) => ({
    file,
    target: join(dirname(file), path!),
    onlyTypes: /^(import|export) type /m.test(whole),
  })),
);
const within = imports.filter(({ file, target }) => file.startsWith("src/") && target.startsWith("src/"));

const depthOf = (path: string) => layers.indexOf(path.split("/")[1]!);
/** The folders in these layers stand apart. Any deeper folder belongs to the one that holds it. */
const partOf = (path: string) =>
  path
    .split("/")
    .slice(1, /^src\/(entry|services|kernel)\//.test(path) ? 3 : 2)
    .join("/");

test("every file of the host has its layer", () => {
  expect(within.length).toBeGreaterThan(1500);
  expect([...sources.keys()].filter((file) => file.startsWith("src/") && depthOf(file) < 0)).toEqual([]);
});

test("the host's imports point down, so the kernel imports no feature", () => {
  expect(within.filter(({ file, target }) => depthOf(target) < depthOf(file))).toEqual([]);
});

test("no folders import each other, however indirectly, and not even for a type", () => {
  let left = within.filter(({ file, target }) => partOf(file) !== partOf(target));
  // An import is on a cycle only if something imports its source, and its target imports something.
  for (let before = 0; before !== left.length; ) {
    before = left.length;
    const importing = new Set(left.map(({ file }) => partOf(file)));
    const imported = new Set(left.map(({ target }) => partOf(target)));
    left = left.filter(({ file, target }) => imported.has(partOf(file)) && importing.has(partOf(target)));
  }
  expect(left).toEqual([]);
});

test("the kernel stays small enough to review", () => {
  const kernel = [...sources].filter(([file]) => file.startsWith("src/kernel/"));
  expect(
    kernel
      .map(([, text]) => text)
      .join("")
      .split("\n").length,
  ).toBeLessThanOrEqual(kernelLines);
});

test("the console takes only types from the host, apart from the model", () => {
  const outward = within.filter(
    ({ file, target }) => partOf(file) === "console" && partOf(target) !== "console",
  );
  expect(outward.length).toBeGreaterThan(0);
  expect(outward.filter(({ onlyTypes, target }) => !onlyTypes && partOf(target) !== "model")).toEqual([]);
});

test("the host and the sandbox share only the protocol", () => {
  const crossing = imports.filter(({ file, target }) => file.split("/")[0] !== target.split("/")[0]);
  expect(crossing.filter(({ target }) => !target.startsWith("sandbox/protocol/"))).toEqual([]);
});
