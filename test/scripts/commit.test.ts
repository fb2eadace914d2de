import { spawn } from "node:child_process";
import { once } from "node:events";
import fs, { linkSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { folder } from "../support/folders.ts";
import { jailTest } from "../support/jail.ts";
import { quiet } from "../support/pool.ts";
import { start } from "../support/runtime.ts";
import { contentsOf, installScript, installTool, startWith, usesOf } from "./support.ts";

const before = { a: "1", b: "2", c: "3", gone: "4" };
const reshuffle = "mv a t; mv b a; mv t b; mv c t; mkdir c empty; mv t c/c; rm gone";
const after = { a: "2", b: "1", "c/c": "3", empty: null };
const everything = { read: ["**"], write: ["**"], delete: ["**"] };

/** Runs `reshuffle` in a host of its own, which is killed just before it moves its nth draft into place. */
async function dieAtDraft(nth: number) {
  const [home, workspace] = [folder(), folder(before)];
  const first = await start({ home, workspace, logger: quiet });
  const spec = { permission: "dangerous", capabilities: { fs: everything } };
  await installScript(first, "tidy", "main.sh", reshuffle, spec);
  const { approvalId } = (await first.invoke("tidy", {})).meta;
  await first.close();
  const script = `import fs from "node:fs";
    import { syncBuiltinESMExports } from "node:module";
    import { createRuntime } from "skillcell";
    const { rename } = fs.promises;
    let moves = 0;
    fs.promises.rename = (from, to) =>
      from.includes("-draft-") && ++moves === ${nth} ? process.kill(process.pid, "SIGKILL") : rename(from, to);
    syncBuiltinESMExports();
    const runtime = await createRuntime(${JSON.stringify({ home, workspace, spareRunner: false })});
    await runtime.approvals.approve("${approvalId}");`;
  const host = spawn(process.execPath, ["--input-type=module", "-e", script], { stdio: "inherit" });
  expect((await once(host, "exit"))[1]).toBe("SIGKILL");
  const restart = async () => {
    await (await start({ home, workspace, logger: quiet })).close();
    expect(readdirSync(join(home, "hosts"))).toEqual([]);
    const entries = Object.entries(contentsOf(workspace));
    return Object.fromEntries(
      entries.map(([name, text]) => [name.replace(/^\.unsaved-\w+-/, "unsaved "), text]),
    );
  };
  return { workspace, restart };
}

jailTest.each([1, 2, 3])("the next host finishes the changes of one that died at draft %i", async (nth) => {
  const { workspace, restart } = await dieAtDraft(nth);
  expect(contentsOf(workspace)).not.toEqual(after);
  expect(await restart()).toEqual(after);
});

jailTest("a dead host's changes do not undo what was written since", async () => {
  const { workspace, restart } = await dieAtDraft(1);
  writeFileSync(join(workspace, "b"), "newer");
  expect(await restart()).toEqual({ ...after, b: "newer", "unsaved b": "1", gone: "4" });
});

jailTest("a dead host's changes do not bring back a file that was removed since", async () => {
  const { workspace, restart } = await dieAtDraft(1);
  rmSync(join(workspace, "b"));
  expect(await restart()).toEqual({ ...after, b: undefined, "unsaved b": "1", gone: "4" });
});

jailTest("a dead host's removals are not made once a draft is lost", async () => {
  const { workspace, restart } = await dieAtDraft(1);
  for (const name of readdirSync(workspace)) if (name.includes("-draft-")) rmSync(join(workspace, name));
  for (const name of ["a", "b"]) writeFileSync(join(workspace, name), "newer");
  expect(await restart()).toMatchObject({ a: "newer", b: "newer", gone: "4" });
});

/** Calls `meddle` as the second draft is opened, which is after every check. */
function atSecondDraft(meddle: () => void) {
  const { open } = fs.promises;
  let drafts = 0;
  const spy = vi.spyOn(fs.promises, "open").mockImplementation(async (path, ...rest) => {
    if (`${path}`.includes("-draft-") && ++drafts === 2) meddle();
    return open(path, ...rest);
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
}

jailTest.each(["a", "z"])(
  "another program's write to %s after the check is kept, and no change is made",
  async (name) => {
    const { runtime, workspace } = await startWith({ a: "old" });
    const run = await installTool(runtime, { read: ["**"], write: ["**"] });
    atSecondDraft(() => writeFileSync(join(workspace, name), "theirs"));
    const { error } = await run("for name in a m z; do echo mine >> $name; done");
    expect([error?.code, contentsOf(workspace)]).toEqual(["conflict", { a: "old", [name]: "theirs" }]);
  },
);

jailTest("a file that takes a new folder's place after the check stops every change", async () => {
  const { runtime, workspace } = await startWith({ a: "1", b: "2" });
  const { meta } = await (await installTool(runtime, everything))("mkdir d; mv a b d");
  atSecondDraft(() => writeFileSync(join(workspace, "d"), "theirs"));
  const { result } = await runtime.approvals.approve(meta.approvalId!);
  expect([result?.error?.code, contentsOf(workspace)]).toEqual(["conflict", { a: "1", b: "2", d: "theirs" }]);
});

jailTest("a disk that fills up half-way leaves the workspace as it was", async () => {
  const { runtime, workspace } = await startWith({ a: "old" });
  const run = await installTool(runtime, { read: ["**"], write: ["**"] });
  atSecondDraft(() => {
    throw Object.assign(new Error("no space"), { code: "ENOSPC" });
  });
  const { error } = await run("mkdir d; for name in a d/m z; do echo mine >> $name; done");
  expect([error?.code, contentsOf(workspace)]).toEqual(["quota_exceeded", { a: "old" }]);
});

jailTest.each([
  ["sed -i s/1/2/ a b", { a: "2", b: "2" }],
  ["rm a b", {}],
])("`%s` works on two hard links of one file", async (command, expected) => {
  const { runtime, workspace } = await startWith({ a: "1" });
  linkSync(join(workspace, "a"), join(workspace, "b"));
  const { meta } = await (await installTool(runtime, everything))(command);
  const { result } = await runtime.approvals.approve(meta.approvalId!);
  expect([result?.error, contentsOf(workspace)]).toEqual([undefined, expected]);
});

jailTest("a folder alone makes a new user's workspace", async () => {
  const run = await installTool(await start({ logger: quiet }), { read: ["**"], write: ["**"] });
  expect((await run("mkdir reports", { user: "new" })).error).toBeUndefined();
  expect((await run("test -d reports", { user: "new" })).exitCode).toBe(0);
});

jailTest("the audit lists the folders and files that a script was shown, and each change", async () => {
  const { runtime } = await startWith({ "in/a": "1", "b.txt": "2" });
  const run = await installTool(runtime, { read: ["in/**", "*.txt"], write: ["out/**"] });
  const { meta } = await run("cat in/a b.txt > out/sum; mkdir out/empty");
  expect((await usesOf(runtime, meta.callId)).sort()).toEqual([
    ["fs.mkdir", "out/empty", "ok"],
    ["fs.read", "b.txt", "ok"],
    ["fs.read", "in/**", "ok"],
    ["fs.write", "out/sum", "ok"],
  ]);
});
