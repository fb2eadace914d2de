import { linkSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { folder } from "../support/folders.ts";
import { workerPolicy } from "../support/jail.ts";
import { install, start } from "../support/runtime.ts";

const source = `import { writeFile } from "node:fs/promises";
export default ({ path, text, flag, hasty }) => {
  const writing = writeFile(path, text, { flag });
  return hasty ? "ok" : writing.then(() => "ok", (error) => error.code);
};`;

describe.each(["isolate", "worker"])("appending and creating files, in the %s runtime", async (engine) => {
  const [workspace, outside] = [folder(), folder({ kept: "kept" })];
  const policy = { ...workerPolicy, limits: { fileBytes: 1000 } };
  const hosts = await Promise.all([1, 2].map(() => start({ shared: true, workspace, policy })));
  const spec = { source, runtime: engine, permission: "exec", capabilities: { fs: { write: ["**"] } } };
  for (const host of hosts) await install(host, "put", spec);
  const put = async (input: object, at = 0) =>
    (await hosts[at % 2]!.invoke("put", input, { session: "s" })).data;
  const read = (path: string) => readFileSync(join(workspace, path), "utf8");
  const lines = Array.from({ length: 8 }, (_, n) => `${n}\n`);

  test("calls on two hosts that append at once lose no line", async () => {
    await Promise.all(lines.map((text, at) => put({ path: "logs/all", text, flag: "a" }, at)));
    expect(read("logs/all").split(/^/m).sort()).toEqual(lines);
  });

  test("of those that create one file at once, one succeeds", async () => {
    const outcomes = await Promise.all(lines.map((text, at) => put({ path: "lock", text, flag: "wx" }, at)));
    expect(outcomes.toSorted()).toEqual([...Array(7).fill("EEXIST"), "ok"]);
    expect(read("lock")).toBe(lines[outcomes.indexOf("ok")]);
  });

  test("an append that is not awaited finishes", async () => {
    expect(await put({ path: "hasty", text: "a", flag: "a", hasty: true })).toBe("ok");
    expect(read("hasty")).toBe("a");
  });

  test("appending stops at the size limit, and goes through no link", async () => {
    const append = (path: string) => put({ path, text: "x".repeat(600), flag: "a" });
    linkSync(join(outside, "kept"), join(workspace, "hard"));
    symlinkSync(join(outside, "new"), join(workspace, "soft"));
    const outcomes = [];
    for (const path of ["big", "big", "hard", "soft"]) outcomes.push(await append(path));
    expect(outcomes).toEqual(["ok", "too_large", "denied", "denied"]);
    expect([read("big").length, read("hard"), readdirSync(outside)]).toEqual([600, "kept", ["kept"]]);
  });
});
