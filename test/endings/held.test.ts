import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { hostOf } from "../../src/entry/library.ts";
import { skillcell } from "../support/cli.ts";
import { folder } from "../support/folders.ts";
import { codeOf } from "../support/hosts.ts";
import { databases } from "../support/postgres.ts";
import { install } from "../support/runtime.ts";
import { eventually, installProbe, installWorkflow, jsonLines, readResults } from "../workflows/support.ts";
import { ledgerHost, storyOf } from "./support.ts";

const rejected = ["call pending", "call fatal rejected"];

describe.each(databases)("on %s", (kind) => {
  test("held calls that are approved, rejected or withdrawn each have one ending, which statistics count", async () => {
    const { runtime } = await ledgerHost(kind);
    const heard: unknown[] = [];
    runtime.onCall(({ status }) => status === "pending" || heard.push(status));
    const { id: tokenId } = await runtime.tokens.create({ role: "caller" });
    const held = [];
    for (let n = 0; n < 10; n++)
      held.push((await runtime.invoke("wipe", { n }, n === 9 ? { tokenId } : {})).meta);
    // An identical request shares the first one's ending.
    expect((await runtime.invoke("wipe", { n: 0 })).meta.callId).toBe(held[0]!.callId);
    for (const { approvalId } of held.slice(0, 5)) await runtime.approvals.approve(approvalId!);
    for (const { approvalId } of held.slice(5, 9)) await runtime.approvals.reject(approvalId!);
    await runtime.tokens.revoke(tokenId);

    expect((await runtime.stats()).total).toMatchObject({ calls: 10, failures: 5, successRate: 0.5 });
    for (const { callId } of held.slice(5)) expect(await storyOf(runtime, callId)).toEqual(rejected);
    expect((await runtime.audit.query({ kind: "call", status: "pending" })).records).toHaveLength(10);
    expect((await runtime.audit.query({ failed: true })).records[0]).toMatchObject({
      name: "acme/wipe",
      input: '{"n":9}',
    });
    expect(heard).toHaveLength(10);
  });

  test("a request that lapses while no host runs has its ending for the next reader", async () => {
    const { runtime, home, env } = await ledgerHost(kind, { approvals: { expiresMs: 1000 } });
    await runtime.invoke("wipe");
    await runtime.close();
    await sleep(1000);
    expect((await skillcell(home, ["stats", "--json"], { env })).json.total).toMatchObject({
      calls: 1,
      failures: 1,
    });
  });

  test("a cancelled run ends its own call, those of the workflows within it, and its step", async () => {
    const { runtime } = await ledgerHost(kind);
    await installWorkflow(runtime, "inner", { steps: { one: { skill: "wipe" } } });
    await installWorkflow(runtime, "outer", { steps: { one: { skill: "inner" } } });
    await runtime.runs.cancel((await runtime.invoke("outer")).meta.runId!);
    const { records } = await runtime.audit.query({ failed: true });
    const endings = records.map(({ name, code }) => `${name} ${code}`).sort();
    expect(endings).toEqual(["acme/inner cancelled", "acme/outer cancelled", "acme/wipe rejected"]);
  });

  test("a request that lapses under a stricter policy has its ending, and stays lapsed", async () => {
    const { runtime } = await ledgerHost(kind);
    const { callId, approvalId } = (await runtime.invoke("wipe")).meta;
    await runtime.tenants.setPolicy("default", { approvals: { expiresMs: 1000 } });
    await eventually(async () => expect(await storyOf(runtime, callId)).toEqual(rejected));
    await runtime.tenants.setPolicy("default", null);
    expect(await runtime.approvals.get(approvalId!)).toMatchObject({ state: "expired" });
    expect(await runtime.calls.get(callId)).toMatchObject({ error: { code: "rejected" } });
  });

  test("deleting a user ends their held calls", async () => {
    const { runtime } = await ledgerHost(kind);
    const { callId } = (await runtime.invoke("wipe", {}, { user: "leaver" })).meta;
    await runtime.tenants.deleteUser("default", "leaver");
    expect(await storyOf(runtime, callId)).toEqual(["call pending", "call fatal cancelled"]);
    expect(JSON.stringify(await runtime.audit.query())).not.toContain("leaver");
  });

  test("it also ends a call whose row changes at that moment", async () => {
    const { runtime } = await ledgerHost(kind);
    const { callId } = (await runtime.invoke("wipe", {}, { user: "leaver" })).meta;
    const { openCalls, store } = hostOf(runtime);
    const add = openCalls.writes.add.bind(openCalls.writes);
    let changed = false;
    vi.spyOn(openCalls.writes, "add").mockImplementation(async (write) => {
      if (write.step === "abandon" && !changed) {
        changed = true;
        await store.db
          .updateTable("open_calls")
          .set({ due_at: Date.now() + 60_000 })
          .execute();
      }
      return add(write);
    });
    await runtime.tenants.deleteUser("default", "leaver");
    expect(changed).toBe(true);
    expect(await storyOf(runtime, callId)).toEqual(["call pending", "call fatal cancelled"]);
  });

  test("a cancel that comes just after a workflow's ending does not change its result", async () => {
    const { runtime } = await ledgerHost(kind);
    await installWorkflow(runtime, "flow", { steps: { one: { skill: "wipe" } } });
    const { callId, runId, approvalId } = (await runtime.invoke("flow")).meta;
    const { openCalls } = hostOf(runtime);
    const end = openCalls.end.bind(openCalls);
    vi.spyOn(openCalls, "end").mockImplementation(async (call, ...rest) => {
      await end(call, ...rest);
      if (call.id === callId) await runtime.runs.cancel(runId!);
    });
    await runtime.approvals.approve(approvalId!);
    expect(await storyOf(runtime, callId)).toEqual(["call pending", "call success"]);
    expect(await runtime.calls.get(callId)).toMatchObject({ data: { one: "paid" } });
  });

  test("a run that is retried makes a new call", async () => {
    const { runtime } = await ledgerHost(kind);
    const calls = await installProbe(runtime, "flaky", () => (calls.length === 1 ? { throw: {} } : 1));
    await installWorkflow(runtime, "flow", { steps: { one: { skill: "flaky" } } });
    const { callId, runId } = (await runtime.invoke("flow")).meta;
    const retried = await runtime.runs.retry(runId!);
    expect(await storyOf(runtime, callId)).toEqual(["call fatal skill_error"]);
    expect(await storyOf(runtime, retried.callId!)).toEqual(["call success"]);
    expect(await runtime.calls.get(callId)).toMatchObject({ status: "success" });
  });

  test("an approved call that fails before any effect frees its key", async () => {
    const { runtime } = await ledgerHost(kind);
    const body = `throw Object.assign(new Error("Later."), { retryable: true });`;
    await install(runtime, "later", { permission: "dangerous", body });
    const ask = async () => (await runtime.invoke("later", {}, { idempotencyKey: "k" })).meta.approvalId!;
    const first = await ask();
    expect((await runtime.approvals.approve(first)).result.status).toBe("retryable");
    expect(await runtime.approvals.get(await ask())).toMatchObject({ state: "pending" });
  });

  test.each([true, false])(
    "cancelling a batch withdraws the rows that wait (it still runs: %s)",
    async (wait) => {
      const { runtime, writes } = await ledgerHost(kind);
      const input = join(folder({ "in.jsonl": jsonLines(3) }), "in.jsonl");
      const paths = { input, out: `${input}.out` };
      const running = runtime.batch("wipe", { ...paths, wait });
      await eventually(async () =>
        expect((await runtime.batches.list()).items).toMatchObject([{ pending: 3 }]),
      );
      if (!wait) await running;
      const requests = (await runtime.approvals.list()).items;
      await runtime.batches.cancel((await runtime.batches.list()).items[0]!.id);
      for (const { id, callId } of requests) {
        expect(await codeOf(runtime.approvals.approve(id))).toBe("conflict");
        expect(await storyOf(runtime, callId)).toEqual(rejected);
      }
      await running;
      expect(await runtime.batch("wipe", paths)).toMatchObject({ state: "done", failed: 3, pending: 0 });
      expect(readResults(paths.out).map(({ error }) => error.code)).toEqual(Array(3).fill("cancelled"));
      expect(writes()).toEqual([0, 0]);
    },
  );
});
