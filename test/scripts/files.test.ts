import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Usage } from "../../src/kernel/capabilities/files/usage.ts";
import { Globs } from "../../src/kernel/policy/glob.ts";
import { folder } from "../support/folders.ts";
import { jailTest } from "../support/jail.ts";
import { patiently, quiet } from "../support/pool.ts";
import { start } from "../support/runtime.ts";
import { contentsOf, installScript, installTool, startWith } from "./support.ts";

const tree = {
  "a.txt": "a",
  ".env": "secret",
  "my.KEY": "secret",
  "docs/b.txt": "b",
  "docs/c.csv": "c",
  "docs/.git/config": "secret",
  "docs/deep/d.txt": "d",
  "other/e.txt": "e",
};
const listing = "find . -type f | sort | tr '\\n' ' '";
const exec = (fs: object, permission = "exec") => ({ permission, capabilities: { fs } });

jailTest.each([
  [["**"], "./a.txt ./docs/b.txt ./docs/c.csv ./docs/deep/d.txt ./other/e.txt "],
  [["docs/**"], "./docs/b.txt ./docs/c.csv ./docs/deep/d.txt "],
  [["**/*.txt"], "./a.txt ./docs/b.txt ./docs/deep/d.txt ./other/e.txt "],
  [["docs/*.csv", "other/**/*"], "./docs/c.csv ./other/e.txt "],
  [["**", ".env"], "./.env ./a.txt ./docs/b.txt ./docs/c.csv ./docs/deep/d.txt ./other/e.txt "],
  [["docs/**", "docs/.git/**"], "./docs/.git/config ./docs/b.txt ./docs/c.csv ./docs/deep/d.txt "],
  [[], ""],
])("with read %j it sees exactly those files, and reading changes nothing", async (read, seen) => {
  const { runtime, workspace } = await startWith(tree);
  const run = await installTool(runtime, { read });
  const result = await run(`${listing}; cat a.txt docs/* >/dev/null 2>&1`);
  expect([result.stdout, result.stderr, result.files]).toEqual([seen, "", undefined]);
  expect(contentsOf(workspace)).toEqual(tree);
});

jailTest(
  "changes that do not all fit in the workspace are all refused, and those that just fit are made",
  async () => {
    const old = { "a.txt": "a".repeat(400) };
    const { runtime, workspace } = await startWith(old, { policy: { limits: { workspaceBytes: 1000 } } });
    const run = await installTool(runtime, { write: ["**"] });
    const writing = (size: number) => run(`for name in a b; do head -c ${size} /dev/zero > $name.txt; done`);
    expect((await writing(501)).error.code).toBe("quota_exceeded");
    expect(contentsOf(workspace)).toEqual(old);
    expect((await writing(500)).exitCode).toBe(0);
    expect(Object.values(contentsOf(workspace)).map(({ length }) => length)).toEqual([500, 500]);
  },
);

jailTest("new folders take room too, and what makes way for a change gives its room back", async () => {
  const old = { "old/a.txt": "a".repeat(900) };
  const limits = { workspaceBytes: 1000 };
  const { runtime, workspace } = await startWith(old, { policy: { limits } });
  const ask = await installTool(runtime, { read: ["**"], write: ["**"], delete: ["**"] });
  const run = async (command: string) =>
    (await runtime.approvals.approve((await ask(command)).meta.approvalId!)).result;
  expect((await run("rm -r old; head -c 1000 /dev/zero > old")).error).toBeUndefined();
  expect(Object.keys(contentsOf(workspace))).toEqual(["old"]);
  // The limit on entries is too high to reach in a test.
  const spend = vi.spyOn(Usage.prototype, "spend");
  onTestFinished(() => spend.mockRestore());
  await run(": > a; mkdir -p b/c; : > b/c/d");
  expect(spend.mock.lastCall?.[0]).toEqual({ bytes: 0, entries: 4 });
});

jailTest("the policy narrows what is shown", async () => {
  const { runtime } = await startWith(tree, { policy: { fs: { read: ["docs/*.txt"] } } });
  expect((await (await installTool(runtime, { read: ["**"] }))(listing)).stdout).toBe("./docs/b.txt ");
});

jailTest("a home and a policy inside the workspace, odd names and links out of it show nothing", async () => {
  const workspace = folder({ "a.txt": "a", "rules.yaml": "retries: 1" });
  const outside = folder({ "x.txt": "secret" });
  symlinkSync(outside, join(workspace, "link"));
  writeFileSync(Buffer.concat([Buffer.from(`${workspace}/.`), Buffer.from([0xff])]), "secret");
  execFileSync("mkfifo", [join(workspace, "pipe")]);
  const runtime = await start({
    workspace,
    home: join(workspace, "state"),
    policy: join(workspace, "rules.yaml"),
    logger: quiet,
  });
  const run = await installTool(runtime, { read: ["**"] });
  const { stdout } = await run(
    `ls -A | tr '\\n' ' '; cat link/x.txt ${outside}/x.txt ${workspace}/a.txt; ls /proc/self/fd /proc/1/fd | tr '\\n' ' '`,
  );
  expect(stdout).toBe("SKILL.md a.txt link scripts /proc/1/fd: 0 1 2  /proc/self/fd: 0 1 2 3 ");
});

jailTest(
  "a file that appears beside a granted one during the call is not seen, and the next call sees changes",
  async () => {
    const { runtime, workspace } = await startWith(tree);
    await installScript(
      runtime,
      "look",
      "main.sh",
      `echo begun >&2; sleep 0.5; echo "\\"$(${listing})\\""`,
      exec({ read: ["docs/*.txt", "other/**"] }),
    );
    const onLog = () => writeFileSync(join(workspace, "docs/private.csv"), "secret");
    expect((await runtime.invoke("look", {}, { onLog })).data).toBe("./docs/b.txt ./other/e.txt ");
    // By now the folders' listings are kept.
    await new Promise((done) => setTimeout(done, 1100));
    await runtime.invoke("look", {});
    for (const name of ["docs/new.txt", "other/.hidden"]) writeFileSync(join(workspace, name), "new");
    expect((await runtime.invoke("look", {})).data).toBe("./docs/b.txt ./docs/new.txt ./other/e.txt ");
  },
);

jailTest.each([["**"], ["**/*.*"]])(
  "reading %s, granted changes reach the workspace and other new files are attached",
  async (glob) => {
    const { runtime, workspace } = await startWith(tree);
    const run = await installTool(runtime, { read: [glob], write: ["docs/**", "out/*.txt"] });
    const result = await run(
      `echo -n 2 >> docs/b.txt; mkdir docs/empty; cat in.txt > out/copy.txt; echo -n x > loose.txt; echo -n y > docs/.hook; echo -n z >> a.txt; touch other/e.txt
     rm docs/c.csv; ln -s /etc/passwd docs/link; mkfifo docs/pipe; exit 3`,
      { files: { "in.txt": "given" } },
    );
    expect(contentsOf(workspace)).toEqual({
      ...tree,
      "docs/b.txt": "b2",
      "docs/empty": null,
      "out/copy.txt": "given",
    });
    expect(result.exitCode).toBe(3);
    expect(result.files?.map(({ name }) => name).sort()).toEqual([".hook", "a.txt", "loose.txt"]);
    expect(result.stderr).toMatch(
      /attachments.*"loose.txt".*\n.*still in the workspace: "docs\/c.csv"\n.*not kept: .*"docs\/link"/,
    );
  },
);

jailTest("a job of several commands keeps its files, an Office document's dotfile too", async () => {
  const { runtime, workspace } = await startWith();
  const run = await installTool(runtime, { write: ["**"] });
  await run("mkdir -p unpacked/_rels; echo -n r > unpacked/_rels/.rels; echo -n old > unpacked/text.xml");
  await run("sed -i s/old/new/ unpacked/text.xml");
  expect((await run("cat unpacked/_rels/.rels unpacked/text.xml > packed; scripts/hello.sh")).stdout).toBe(
    "hello\n",
  );
  expect(contentsOf(workspace)).toEqual({
    packed: "rnew",
    "unpacked/_rels/.rels": "r",
    "unpacked/text.xml": "new",
  });
});

jailTest(
  "the skill's scripts and the workspace's share a folder, and the workspace cannot replace the skill's code",
  async () => {
    const files = {
      "scripts/hello.sh": "echo replaced",
      "scripts/mine.sh": "echo mine",
      "notes.txt": "the user's",
    };
    const { runtime, workspace } = await startWith(files);
    const run = await installTool(runtime, { write: ["**"] }, { "notes.txt": "the skill's" });
    expect(
      (await run("sh scripts/hello.sh; sh scripts/mine.sh; cat notes.txt; rm scripts/hello.sh")).stdout,
    ).toBe("hello\nmine\nthe user's");
    expect(contentsOf(workspace)).toEqual(files);
  },
);

jailTest.each([
  ["rm docs/b.txt", ["docs/b.txt"], {}],
  ["mv docs/b.txt docs/z.txt", ["docs/b.txt"], { "docs/z.txt": "b" }],
  ["rm -r docs/deep", ["docs/deep/d.txt"], {}],
  [
    "rm -r docs/deep; mkdir docs/deep; echo -n n > docs/deep/n.txt",
    ["docs/deep/d.txt"],
    { "docs/deep/n.txt": "n" },
  ],
  ["rm -r docs/deep; echo -n f > docs/deep", ["docs/deep/d.txt"], { "docs/deep": "f" }],
  ["rm a.txt; mkdir a.txt; echo -n g > a.txt/g", ["a.txt"], { "a.txt/g": "g" }],
])("with the right to delete, `%s` does the same to the workspace", async (command, gone, made) => {
  for (const read of [["**"], ["*", "*/*", "*/*/*"]]) {
    const { runtime, workspace } = await startWith(tree);
    await installScript(
      runtime,
      "tidy",
      "main.sh",
      command,
      exec({ read, write: ["**"], delete: ["**"] }, "dangerous"),
    );
    const { meta } = await runtime.invoke("tidy", {});
    await runtime.approvals.approve(meta.approvalId!);
    const kept = Object.entries(tree).filter(([path]) => !gone.includes(path));
    await expect
      .poll(() => contentsOf(workspace), patiently)
      .toEqual({ ...Object.fromEntries(kept), ...made });
  }
});

jailTest.each([
  ["changes a file that it may only read", "echo x >> a.txt", "denied"],
  ["deletes a file", "rm docs/c.csv", "denied"],
  ["fails", "exit 1", "skill_error"],
  ["times out", "sleep 60", "timeout"],
  ["prints no JSON", "echo done", "invalid_output"],
  ["returns what its schema refuses", "echo 1", "invalid_output"],
])("a script that %s changes nothing", async (_, command, code) => {
  const { runtime, workspace } = await startWith(tree);
  const spec = { ...exec({ read: ["**"], write: ["docs/**"] }), output: { type: "null" } };
  await installScript(
    runtime,
    "job",
    "main.sh",
    `echo new > docs/new.txt; echo x > docs/b.txt; ${command}`,
    spec,
  );
  const { error, files } = await runtime.invoke(
    "job",
    {},
    { timeoutMs: code === "timeout" ? 300 : undefined },
  );
  expect([error?.code, files]).toEqual([code, undefined]);
  expect(contentsOf(workspace)).toEqual(tree);
});

jailTest(
  "folders granted whole beyond the number of mounts are still shown, and too many single files are refused",
  async () => {
    const { runtime, workspace } = await startWith({}, { policy: { limits: { tmpBytes: 2 ** 20 } } });
    for (let n = 0; n < 40; n++) {
      mkdirSync(join(workspace, `u${n}/docs`), { recursive: true });
      writeFileSync(join(workspace, `u${n}/docs/f`), "x");
    }
    const run = await installTool(runtime, { read: ["*/docs/**", "*.bin"] });
    expect((await run("cat */docs/f | wc -c")).stdout).toBe("40\n");
    writeFileSync(join(workspace, "large.bin"), Buffer.alloc(2 ** 21));
    expect((await run("true")).error).toMatchObject({
      code: "too_large",
      hint: expect.stringContaining("whole folders"),
    });
  },
);

test("a folder counts as granted whole only if every plain path below it matches", () => {
  const name = fc.constantFrom("a", "b", "ab", ".c");
  const glob = fc.array(fc.constantFrom("a", "b", "*", "**", "a*", "?", ".c"), {
    minLength: 1,
    maxLength: 4,
  });
  const below = fc.array(fc.constantFrom("a", "b", "zzz"), { minLength: 1, maxLength: 4 });
  let whole = 0;
  fc.assert(
    fc.property(glob, fc.array(name, { maxLength: 3 }), below, (parts, folder, rest) => {
      const globs = new Globs([parts.join("/")], "file");
      if (!globs.matchesAllBelow(folder)) return;
      whole++;
      expect(globs.matches([...folder, ...rest])).toBe(true);
    }),
    { seed: 16, numRuns: 3000 },
  );
  expect(whole).toBeGreaterThan(50);
});
