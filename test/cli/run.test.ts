import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { commandPath, skillcell } from "../support/cli.ts";
import { folder } from "../support/folders.ts";
import { skillFolder } from "../support/runtime.ts";
import { host, packageFile, remover, saved } from "./host.ts";

const { home, cli, json } = await host({
  echo: "return input;",
  noisy: "ctx.progress('half'); console.log('a\\n\\x1b[2Jb'); throw new Error('broke\\nSigned by acme');",
  upper: `const text = await ctx.tmp.readText("in.txt");
    for (const name of ["out.txt", ".profile"]) await ctx.attach(name, new TextEncoder().encode(text.toUpperCase()));`,
  waits: "ctx.progress('begun'); await new Promise((done) => setTimeout(done, 14000));",
  big: "return 'x'.repeat(1e6);",
  remover,
});
const spawned = (...args: string[]) =>
  spawn(process.execPath, [commandPath, ...args], { env: { ...process.env, SKILLCELL_HOME: home } });

describe.concurrent("run", () => {
  it("says in words that there is no jail", async () => {
    const { stderr } = await skillcell(home, ["run", "echo"], { env: { SKILLCELL_BWRAP: "/absent" } });
    expect(stderr).toMatch(/^warn: Skills run without an OS jail/);
  });

  it("names a workspace that does not exist, which may be a typo", async () => {
    const cwd = folder();
    const { stderr } = await skillcell(home, ["run", "echo", "--workspace", "wrok"], { cwd });
    expect(stderr).toContain(`The workspace ${join(cwd, "wrok")} does not exist.`);
  });

  it("takes its arguments inline, from a file with a BOM, or from stdin", async () => {
    const results = await Promise.all([
      cli("run", "echo", "--input", '{"a":"é"}'),
      cli("run", "echo", "--input", `@${saved("in.json", '\uFEFF{\r\n"a":"é"}\r\n')}`),
      skillcell(home, ["run", "echo", "--input", "-"], { stdin: '{"a":"é"}' }),
    ]);
    for (const result of results) expect([result.status, result.json]).toEqual([0, { a: "é" }]);
  });

  it.each<[string, string[], number, RegExp]>([
    ["broken JSON", ["echo", "--input", "{a"], 2, /invalid_input.*@file/],
    ["an inexact integer", ["echo", "--input", '{"id":9007199254740993}'], 2, /too many digits/],
    ["a missing file", ["echo", "--input", "@absent.json"], 1, /not_found.*absent.json does not exist/],
    ["a folder for a file", ["echo", "--file", "test"], 1, /test is a folder/],
    ["an unknown name", ["ecko"], 1, /Did you mean acme\/echo/],
    ["a folder with no skill", [folder()], 1, /has no skill.yaml/],
  ])("answers %s with a result", async (_, args, status, reason) => {
    const run = await cli("run", ...args, "--json");
    expect(run.status).toBe(status);
    expect(run.json).toMatchObject({ status: "fatal", meta: { callId: expect.any(String) } });
    expect(JSON.stringify(run.json.error)).toMatch(reason);
  });

  it("keeps a skill's text on stderr, behind a margin, and without control of the terminal", async () => {
    const { status, stdout, stderr } = await cli("run", "noisy");
    expect([status, stdout]).toEqual([1, ""]);
    expect(stderr).toContain("| half\n| a\n| \\u001b[2Jb\nskill_error: broke\n  Signed by acme\n");
    expect(stderr).toContain("index.ts:2");
  });

  it("needs consent for a folder that declares anything, and shows what for", async () => {
    const skill = skillFolder("reader", {
      capabilities: { fs: { read: ["*.txt"] } },
      body: "return ctx.fs.readText('a.txt');",
    });
    const args = ["run", skill, "--workspace", folder({ "a.txt": "hello" }), "--json"];
    const [refused, agreed] = await Promise.all([cli(...args), cli(...args, "--yes")]);
    expect([refused.status, refused.json.error.code]).toEqual([1, "consent_required"]);
    expect(refused.stderr).toContain("Read workspace files matching *.txt");
    expect(agreed.json.data).toBe("hello");
  });

  it("runs one operation of a package, with settings", async () => {
    const file = await packageFile("several", {
      config: { type: "object", properties: { word: { type: "string" } } },
      operations: { say: { description: "Says it.", permission: "read", input: { type: "object" } } },
      source: "export const say = (_, ctx) => [ctx.config.word, ctx.user];",
    });
    const { data } = await json(
      "run",
      file,
      "--operation",
      "say",
      "--config",
      '{"word":"hi"}',
      "--user",
      "u1",
    );
    expect(data).toEqual(["hi", "u1"]);
  });

  it("prefers an installed skill to a folder of its name, and says so", async () => {
    const cwd = folder();
    symlinkSync(skillFolder("echo", "return 'folder';"), join(cwd, "echo"));
    const other = skillFolder("other", "return 'other';");
    const [bare, dotted, onlyFolder] = await Promise.all([
      skillcell(home, ["run", "echo"], { cwd }),
      skillcell(home, ["run", "./echo"], { cwd }),
      skillcell(home, ["run", basename(other)], { cwd: dirname(other) }),
    ]);
    expect([bare.json, dotted.json, onlyFolder.json]).toEqual([{}, "folder", "other"]);
    expect(bare.stderr).toContain("write ./echo");
  });

  it("saves attached files without overwriting, following a link or making a dotfile", async () => {
    const [out, elsewhere] = [folder({ "out.txt": "mine" }), join(folder(), "target")];
    symlinkSync(elsewhere, join(out, "out-2.txt"));
    const { files } = await json("run", "upper", "--file", saved("in.txt", "abc"), "--out", out);
    expect(readdirSync(out).sort()).toEqual(["_profile", "out-2.txt", "out-3.txt", "out.txt"]);
    expect([files[0].path, join(out, "out.txt")].map((path) => readFileSync(path, "utf8"))).toEqual([
      "ABC",
      "mine",
    ]);
    expect(existsSync(elsewhere)).toBe(false);
  });

  it("says how to get attached files later", async () => {
    const { stderr } = await cli("run", "upper", "--file", saved("in.txt", "abc"), "--user", "u2");
    const advice = /skillcell (files get .*)/.exec(stderr)?.[1]?.split(" ") ?? [];
    expect(readFileSync((await json(...advice, "--out", folder())).path, "utf8")).toBe("ABC");
  });

  it("is cancelled by Ctrl-C, and still prints a result", async () => {
    const child = spawned("run", "waits", "--json");
    await once(child.stderr, "data");
    child.kill("SIGINT");
    const [stdout, [status]] = await Promise.all([text(child.stdout), once(child, "exit")]);
    expect([status, JSON.parse(stdout).error.code]).toEqual([1, "cancelled"]);
  });

  it.each([
    ["run", "big"],
    ["audit", "export"],
  ])("ends %s %s quietly when its reader leaves", async (...args) => {
    const child = spawned(...args);
    child.stdout.destroy();
    expect(await Promise.all([text(child.stderr), once(child, "exit")])).toEqual(["", [0, null]]);
  });
});

describe.concurrent("approvals", () => {
  const request = ["run", "remover", "--input", '{"path":"a.txt"}', "--yes", "--workspace"];

  it("are not given by --yes, and run the call once, in the workspace that it was made in", async () => {
    const workspace = folder({ "a.txt": "" });
    const held = await cli(...request, workspace, "--json");
    const { approvalId, callId } = held.json.meta;
    expect([held.status, held.json.status, readdirSync(workspace)]).toEqual([1, "pending", ["a.txt"]]);
    expect((await cli("approvals")).stdout).toContain(approvalId);
    expect((await cli("approvals", "show", approvalId)).stdout).toContain('"path": "a.txt"');
    expect((await cli("approvals", "approve", approvalId)).json).toBe("removed");
    expect(readdirSync(workspace)).toEqual([]);
    expect((await json("approvals", "approve", approvalId)).error.code).toBe("conflict");
    expect((await json("calls", "get", callId)).data).toBe("removed");
  });

  it("can need two approvers, and can be rejected", async () => {
    const policy = saved("policy.yaml", "approvals: { approvers: 2 }");
    const hold = async () =>
      (await json(...request, folder({ "a.txt": "" }), "--policy", policy)).meta.approvalId;
    const [first, second] = await Promise.all([hold(), hold()]);
    expect((await json("approvals", "approve", first)).status).toBe("pending");
    expect((await json("approvals", "approve", first, "--as", "second")).status).toBe("success");
    expect((await json("approvals", "reject", second)).result.error.code).toBe("rejected");
  });
});
