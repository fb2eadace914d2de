import { chmodSync, readFileSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { folder } from "../support/folders.ts";
import { heldApi } from "../support/held-api.ts";
import { jailTest } from "../support/jail.ts";
import { contentsOf, installScript, installTool, startWith, usesOf } from "./support.ts";

const copied = ["*", "*/*", "*/*/*"];
const small = { limits: { fileBytes: 100 } };

/** Installs a script that may write and delete anything. */
async function tidying(files: Record<string, string>, read: string[], command: string, policy = {}) {
  const { runtime, workspace } = await startWith(files, { policy });
  const capabilities = { fs: { read, write: ["**"], delete: ["**"] } };
  await installScript(runtime, "tidy", "main.sh", command, { permission: "dangerous", capabilities });
  async function call() {
    const { meta } = await runtime.invoke("tidy", {}, { files: { given: "g" } });
    return (await runtime.approvals.approve(meta.approvalId!)).result!;
  }
  return { runtime, workspace, call };
}

jailTest("a link in place of the work folder is not followed", async () => {
  const outside = folder({ "inner/x.txt": "secret" });
  const { mode } = statSync(join(outside, "inner/x.txt"));
  const run = await installTool((await startWith()).runtime);
  const { error, files } = await run(`mv /tmp/work /tmp/old; ln -s ${outside}/inner /tmp/work`);
  expect([error?.code, files]).toEqual(["denied", undefined]);
  expect(statSync(join(outside, "inner/x.txt")).mode).toBe(mode);
});

jailTest.each(["mv a z", "mv a z; mkdir -p a/b"])(
  "`%s` above a folder that is granted whole loses nothing",
  async (command) => {
    const files = { "a/b/c.txt": "c" };
    const { workspace, call } = await tidying(files, ["a/b/**"], command);
    const { error } = await call();
    expect([error?.code, contentsOf(workspace)]).toEqual(["denied", files]);
  },
);

jailTest.each(["mv a b", "cp -p a b; rm a"])(
  "`%s` is seen between files of one size and age",
  async (line) => {
    const { workspace, call } = await tidying({ a: "1", b: "2" }, copied, line);
    for (const name of ["a", "b"]) utimesSync(join(workspace, name), 1e9, 1e9);
    await call();
    expect(contentsOf(workspace)).toEqual({ b: "1" });
  },
);

jailTest.each([[["**"]], [copied]])(
  "reading %j, a file that is only touched is not written",
  async (read) => {
    const { workspace, call } = await tidying({ a: "1" }, read, "chmod 600 a given; : >> a");
    const { ino } = statSync(join(workspace, "a"));
    expect((await call()).error).toBeFalsy();
    expect([contentsOf(workspace), statSync(join(workspace, "a")).ino]).toEqual([{ a: "1" }, ino]);
  },
);

jailTest("a file that the script may not read can be made, but is not replaced unseen", async () => {
  const { workspace, call } = await tidying({}, [], "echo line >> log");
  expect((await call()).error).toBeFalsy();
  writeFileSync(join(workspace, "log"), "kept");
  expect((await call()).error).toMatchObject({ code: "denied", hint: expect.stringContaining("fs.read") });
  expect(contentsOf(workspace)).toEqual({ log: "kept" });
});

jailTest.each([[["**"]], [copied]])(
  "reading %j, a file behind the call's own is not replaced",
  async (read) => {
    const { runtime, workspace, call } = await tidying(
      { given: "kept" },
      read,
      "echo more >> given; echo > a",
    );
    const { error, meta } = await call();
    expect([error?.code, contentsOf(workspace)]).toEqual(["denied", { given: "kept" }]);
    expect((await usesOf(runtime, meta.callId)).at(-1)).toEqual(["fs.write", "given", "denied"]);
  },
);

jailTest("a file behind the skill's own script is not replaced", async () => {
  const files = { "scripts/hello.sh": "kept" };
  const { runtime, workspace } = await startWith(files);
  const run = await installTool(runtime, { read: ["**"], write: ["**"] });
  const { error } = await run("sed -i s/hello/bye/ scripts/hello.sh");
  expect([error?.code, contentsOf(workspace)]).toEqual(["denied", files]);
});

jailTest("a file behind a linked folder is not replaced", async () => {
  const command = "mkdir -p alias; echo more >> alias/log";
  const { workspace, call } = await tidying({ "private/log": "kept" }, ["alias/*"], command);
  symlinkSync("private", join(workspace, "alias"));
  expect((await call()).error?.code).toBe("denied");
  expect(readFileSync(join(workspace, "private/log"), "utf8")).toBe("kept");
});

jailTest("a file that was too large to show is neither removed nor replaced", async () => {
  const large = "x".repeat(200);
  const moving = await tidying({ "d/large": large, "d/small": "s" }, copied, "mv d e", small);
  expect((await moving.call()).error).toBeFalsy();
  expect(contentsOf(moving.workspace)).toEqual({ "d/large": large, "e/small": "s" });

  const appending = await tidying({ large }, copied, "echo more >> large", small);
  const { error } = await appending.call();
  expect([error?.code, contentsOf(appending.workspace)]).toEqual(["too_large", { large }]);
});

jailTest.each([[["**"]], [copied]])("reading %j, a removed folder keeps what was hidden", async (read) => {
  const { workspace, call } = await tidying({ "d/a": "a", "d/.env": "secret" }, read, "rm -r d");
  expect((await call()).error).toBeFalsy();
  expect(contentsOf(workspace)).toEqual({ "d/.env": "secret" });
});

jailTest.each([
  ["a read-only file", "echo > locked"],
  ["a file in a folder's place", "echo > d"],
  ["a folder in a file's place", "mkdir locked; echo > locked/x"],
])("a write that cannot be made, to %s, stops the others too", async (_, command) => {
  const files = { locked: "l", "d/x": "x" };
  const { workspace, call } = await tidying(files, [], `echo > a; ${command}; echo > z`);
  chmodSync(join(workspace, "locked"), 0o444);
  const { error } = await call();
  expect([Boolean(error), contentsOf(workspace)]).toEqual([true, files]);
});

jailTest.each(["echo mine >> a", "mv a b"])(
  "`%s` does not undo what another wrote meanwhile",
  async (line) => {
    for (const read of [["**"], copied]) {
      const { workspace, call } = await tidying({ a: "old" }, read, `${line}; sleep 0.3`);
      const writing = setInterval(() => writeFileSync(join(workspace, "a"), "theirs"), 20);
      const { error } = await call().finally(() => clearInterval(writing));
      expect([error?.code, contentsOf(workspace)]).toEqual(["conflict", { a: "theirs" }]);
    }
  },
);

jailTest("a change is not taken for none because another writer has just made the same one", async () => {
  const api = await heldApi();
  const { runtime, workspace } = await startWith({ log: "" }, { policy: api.policy });
  const run = await installTool(runtime, { write: ["**"], net: api.manifest.capabilities.net });
  const late = run(`printf x >> log; curl -s ${api.manifest.capabilities.net[0]}/held`);
  await expect.poll(() => api.count("/held")).toBe(1);
  expect((await run("printf x >> log")).status).toBe("success");
  api.release();
  expect([(await late).error?.code, contentsOf(workspace)]).toEqual(["conflict", { log: "x" }]);
});

jailTest("a change does not bring back a file that another writer has removed", async () => {
  const api = await heldApi();
  const { runtime, workspace } = await startWith({ log: "old" }, { policy: api.policy });
  const run = await installTool(runtime, { write: ["**"], net: api.manifest.capabilities.net });
  const late = run(`printf x >> log; curl -s ${api.manifest.capabilities.net[0]}/held`);
  await expect.poll(() => api.count("/held")).toBe(1);
  rmSync(join(workspace, "log"));
  api.release();
  expect([(await late).error?.code, contentsOf(workspace)]).toEqual(["conflict", {}]);
});

jailTest("of calls that append to one file at once, each that succeeds is in it", async () => {
  const { runtime, workspace } = await startWith({ log: "" });
  const run = await installTool(runtime, { write: ["**"] });
  const call = () => run("printf x >> log; sleep 0.2");
  const kept = (await Promise.all([call(), call(), call()])).filter(({ error }) => !error);
  expect(kept.length).toBeGreaterThan(0);
  expect(readFileSync(join(workspace, "log"), "utf8")).toHaveLength(kept.length);
});

jailTest("a script is not blamed for what another removed meanwhile", async () => {
  const { runtime, workspace } = await startWith({ "d/a": "a", "d/.env": "secret" });
  const capabilities = { fs: { read: ["**"] } };
  await installScript(runtime, "look", "main.sh", "echo >&2 begun; sleep 0.3", { capabilities });
  const onLog = () => rmSync(join(workspace, "d/a"), { force: true });
  expect((await runtime.invoke("look", {}, { onLog })).error).toBeFalsy();
});

jailTest("a loop of links in the workspace is left out", async () => {
  const { workspace, call } = await tidying({ a: "1" }, copied, "cat a");
  symlinkSync("loop", join(workspace, "loop"));
  expect((await call()).data).toBe(1);
});

const unprivileged = jailTest.skipIf(process.getuid?.() === 0);

unprivileged("a folder that the host cannot list is hidden, and not taken for removed", async () => {
  const { runtime, workspace } = await startWith({ "shut/a": "a", "open/b": "b" });
  const capabilities = { fs: { read: ["**"] } };
  await installScript(runtime, "look", "main.sh", "test ! -e shut && chmod 0 open .", { capabilities });
  chmodSync(join(workspace, "shut"), 0);
  const { error } = await runtime.invoke("look", {});
  chmodSync(join(workspace, "shut"), 0o700);
  expect(error).toBeFalsy();
});
