import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { draftNameFor } from "../../src/kernel/capabilities/files/names.ts";
import { heldApi } from "../support/held-api.ts";
import { jailTest } from "../support/jail.ts";
import { contentsOf, installScript, startWith } from "./support.ts";

/** Runs a script that waits while `arrive` changes the workspace, and then tells what it reads in every way it can. */
async function telling(path: string, arrive: (workspace: string) => void, files = {}) {
  const api = await heldApi();
  const { runtime, workspace } = await startWith({ "d/a": "a", ...files }, { policy: api.policy });
  const [origin] = api.manifest.capabilities.net;
  const script = `curl -s ${origin}/held >/dev/null; word=$(cat ${path} 2>/dev/null)
    echo "$word" | tee d/copy >&2; curl -s "${origin}/$word" >/dev/null; echo "\\"$word\\""`;
  const capabilities = { net: [origin], fs: { read: ["d/**"], write: ["d/**"] } };
  await installScript(runtime, "tell", "main.sh", script, { permission: "exec", capabilities });
  const logs: unknown[] = [];
  const running = runtime.invoke("tell", {}, { onLog: (line) => logs.push(line) });
  await expect.poll(() => api.count("/held")).toBe(1);
  arrive(workspace);
  api.release();
  const result = await running;
  const told = {
    network: api.count("/classified") > 0,
    result: JSON.stringify(result).includes("classified"),
    log: JSON.stringify([logs, await runtime.audit.query({})]).includes("classified"),
    file: "d/copy" in contentsOf(workspace),
  };
  return { code: result.error?.code, ways: Object.keys(told).filter((way) => told[way]) };
}

const adding = (path: string) => (workspace: string) => {
  mkdirSync(dirname(join(workspace, path)), { recursive: true });
  writeFileSync(join(workspace, path), "classified");
};

jailTest("a granted file that arrives during the call may be told", async () => {
  const told = await telling("d/new", adding("d/new"));
  expect(told).toEqual({ code: undefined, ways: ["network", "result", "log", "file"] });
});

jailTest.each(["d/.env", "d/tls.key", "d/new/.env", "d/.ssh/id", `d/${draftNameFor("d/.env")}`])(
  "nothing of %s gets out when it arrives during the call",
  async (path) => expect(await telling(path, adding(path))).toEqual({ code: "conflict", ways: [] }),
);

jailTest("a hidden file that is saved anew under another name stops the call too", async () => {
  const save = (workspace: string) => {
    adding("d/.env.tmp")(workspace);
    renameSync(join(workspace, "d/.env.tmp"), join(workspace, "d/.env"));
  };
  expect(await telling("d/.env.tmp", save, { "d/.env": "old" })).toEqual({ code: "conflict", ways: [] });
});

jailTest.each([".env", "d/.env", "d/.git/new", `d/${draftNameFor("d/b")}`])(
  "a write to %s, which hides nothing new, does not stop a script",
  async (path) => {
    const { code } = await telling("d/a", adding(path), { "d/.env": "old", "d/.git/config": "" });
    expect(code).toBeUndefined();
  },
);

jailTest("ordinary folders that come and go do not stop a script", async () => {
  const { runtime, workspace } = await startWith({ "d/a": "a" });
  const script = "for n in {1..40}; do echo >&2 $n; sleep 0.01; done; echo 1";
  await installScript(runtime, "talk", "main.sh", script, { capabilities: { fs: { read: ["d/**"] } } });
  const job = join(workspace, "d/job");
  let there = false;
  const churn = setInterval(() => {
    there = !there;
    if (there) mkdirSync(job);
    else rmSync(job, { recursive: true });
  });
  onTestFinished(() => clearInterval(churn));
  expect((await runtime.invoke("talk", {})).error).toBeFalsy();
});
