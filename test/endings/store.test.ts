import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import Database from "better-sqlite3";
import { sql } from "kysely";
import { expect, onTestFinished, test, vi } from "vitest";
import { hostOf } from "../../src/entry/library.ts";
import { ConnectionLost } from "../../src/store/failures.ts";
import { LogSyncer } from "../../src/store/log-syncer.ts";
import { folder } from "../support/folders.ts";
import { jailTest } from "../support/jail.ts";
import { databases } from "../support/postgres.ts";
import { install, skillFolder, start } from "../support/runtime.ts";
import { eventually, installWorkflow } from "../workflows/support.ts";
import { ledgerHost } from "./support.ts";

/** Hears each sync of a file, which still happens. */
async function watchSyncs(before: () => unknown = () => {}) {
  await using handle = await open(import.meta.filename);
  const handles = Object.getPrototypeOf(handle);
  const { datasync } = handles;
  const spy = vi.spyOn(handles, "datasync").mockImplementation(async function (this: unknown) {
    await before();
    return datasync.call(this);
  });
  onTestFinished(() => spy.mockRestore());
  return spy;
}

const effects = {
  "a request": undefined,
  "a file": { capabilities: { fs: { write: ["*"] } }, body: `await ctx.fs.writeFile("a", "a");` },
  "key-value data": { capabilities: { kv: true }, body: `await ctx.kv.set("a", 1);` },
  "a tool": { capabilities: { tools: ["mail"] }, body: "await ctx.tools.mail({});" },
};

test.each(Object.entries(effects))("%s waits until its marker and key are on the disk", async (_, spec) => {
  const { runtime, database, home, api } = await ledgerHost();
  const mail = vi.fn(() => null);
  runtime.tools.register({ name: "mail", level: "exec", input: true, handler: mail });
  if (spec) await install(runtime, "act", { permission: "exec", ...spec });
  const reader = new Database(database, { readonly: true });
  onTestFinished(() => void reader.close());
  const count = (from: string) => reader.prepare(`select count(*) from ${from}`).pluck().get() as number;
  const file = () =>
    Number(statSync(join(home, "workspaces/default/a"), { throwIfNoEntry: false }) !== undefined);
  const seen: object[] = [];
  await watchSyncs(async () => {
    const stored = {
      marked: count("open_calls where stage = 'acting'"),
      results: count("idempotency_keys where result is not null"),
    };
    await sleep(100);
    seen.push({ ...stored, effects: api.count("/first") + file() + count("kv") + mail.mock.calls.length });
  });
  expect(await runtime.invoke(spec ? "act" : "pay", {}, { idempotencyKey: "k" })).toMatchObject({
    status: "success",
  });
  expect(seen).toEqual([
    { marked: 1, results: 0, effects: 0 },
    { marked: 0, results: 1, effects: 1 },
  ]);
});

test("calls without an effect wait for no sync, and a failed sync lets no effect begin", async () => {
  const { runtime, api, writes } = await ledgerHost();
  await install(runtime, "look", "return 1;");
  await install(runtime, "might", { ...api.manifest, body: "return 1;" });
  await install(runtime, "stubborn", {
    ...api.manifest,
    body: `try { ${api.post("/first")} } catch {} return 1;`,
  });
  const syncs = await watchSyncs(() => Promise.reject(new Error("EIO")));
  for (const name of ["look", "might"])
    expect((await runtime.invoke(name, {}, { idempotencyKey: name })).data).toBe(1);
  expect(syncs).not.toHaveBeenCalled();
  expect(await runtime.invoke("stubborn")).toMatchObject({
    status: "retryable",
    error: { code: "unavailable" },
  });
  expect(writes()).toEqual([0, 0]);
});

test("those who ask during a sync share the next one", async () => {
  const syncer = new LogSyncer(join(folder({ "a-wal": "" }), "a"));
  const syncs = await watchSyncs(() => sleep(50));
  const first = syncer.sync();
  await eventually(() => expect(syncs).toHaveBeenCalledTimes(1));
  await Promise.all([first, ...Array.from({ length: 64 }, () => syncer.sync())]);
  expect(syncs).toHaveBeenCalledTimes(2);
  await syncer.close();
});

test("while another process holds the write lock, calls and runs go on, and reads are answered", async () => {
  const { runtime, database, api, writes, serveApart } = await ledgerHost();
  await installWorkflow(runtime, "flow", { steps: { one: { skill: "pay", input: { hold: "during" } } } });
  const { caller } = await serveApart();
  await runtime.startWorker();
  const calls = ["pay", "flow"].map((name) =>
    caller(`POST /v1/skills/${name}/invoke`, { input: { hold: "during" } }),
  );
  await eventually(() => expect(api.count("/held")).toBe(2));
  const other = new Database(database);
  onTestFinished(() => void other.close());
  other.exec("begin immediate");
  // This one has to write at once.
  calls.push(caller("POST /v1/skills/pay/invoke"));
  await sleep(300);
  api.release();
  await expect.poll(writes, { timeout: 5000 }).toEqual([2, 2]);
  expect((await caller("GET /v1/skills")).status).toBe(200);
  // Longer than a run's lease.
  await sleep(7000);
  other.exec("rollback");
  for (const { json } of await Promise.all(calls)) expect(json.status).toBe("success");
  expect(writes()).toEqual([3, 3]);
});

test.runIf(databases.includes("postgres"))("a change that loses a deadlock is made again", async () => {
  const { runtime } = await ledgerHost("postgres");
  const { approvalId } = (await runtime.invoke("wipe")).meta;
  let rejecting: Promise<unknown> | undefined;
  await hostOf(runtime)
    .store.db.transaction()
    .execute(async (trx) => {
      await sql`set local deadlock_timeout = '15s'`.execute(trx);
      await sql`select from open_calls for update`.execute(trx);
      rejecting = runtime.approvals.reject(approvalId!).catch((error) => error);
      const waiters = async () => (await sql`select from pg_locks where not granted`.execute(trx)).rows;
      await expect.poll(waiters, { timeout: 10_000, interval: 10 }).toHaveLength(1);
      await sql`select from meta where name = 'generation' for update`.execute(trx);
    });
  expect(await rejecting).toMatchObject({ state: "rejected" });
});

test("pruning gives the space back", async () => {
  const runtime = await start();
  await install(runtime, "echo", "return input;");
  await Promise.all(Array.from({ length: 500 }, () => runtime.invoke("echo", { text: "x".repeat(10_000) })));
  await runtime.audit.prune({ before: Date.now() + 1 });
  const size = (name: string) => statSync(join(runtime.home, name)).size;
  expect(size("skillcell.db") + size("skillcell.db-wal")).toBeLessThan(1e6);
});

test("a repeat whose key cannot be read is told to try again, though the skill is denied by now", async () => {
  const { runtime, writes } = await ledgerHost();
  const pay = () => runtime.invoke("pay", {}, { idempotencyKey: "once" });
  const first = await pay();
  await runtime.tenants.setPolicy("default", { maxPermission: "read" });
  vi.spyOn(hostOf(runtime).deletions, "since").mockRejectedValueOnce(new ConnectionLost(undefined));
  expect(await pay()).toMatchObject({ status: "retryable", error: { code: "unavailable" } });
  expect(await pay()).toMatchObject({ status: "success", meta: { callId: first.meta.callId } });
  expect(writes()).toEqual([1, 1]);
});

jailTest("a full disk shows in /healthz, the metrics and the log, and pruning ends it", async () => {
  const home = folder();
  const disk = ["--dev-bind", "/", "/", "--size", `${128 * 2 ** 20}`, "--tmpfs", home];
  const script = [
    process.execPath,
    join(import.meta.dirname, "full-disk.ts"),
    home,
    skillFolder("echo", "return input;"),
  ];
  const { stdout } = await promisify(execFile)("bwrap", [...disk, ...script]);
  const { store, full, errors, pruned, after } = JSON.parse(stdout);
  expect(store.bytesPerDay / (600 * 20_000)).toBeCloseTo(1, 1);
  expect(store.daysLeft).toBeLessThan(10);
  expect(full).toMatchObject({
    health: 503,
    result: { status: "retryable", error: { code: "unavailable" } },
    codes: ["unavailable"],
  });
  const counts = [...full.metrics.matchAll(/^skillcell_calls_total\{.*code="unavailable".*\} (\d+)$/gm)];
  expect(counts.reduce((sum, [, count]) => sum + Number(count), 0)).toBe(21);
  expect(full.metrics).toMatch(/^skillcell_store_writable 0$/m);
  expect(errors).toEqual([expect.stringContaining("takes no writes")]);
  expect(pruned.records).toBeGreaterThan(600);
  expect(after).toMatchObject({ health: 200, result: { status: "success" } });
  expect(after.store.bytes).toBeLessThan(store.bytes / 5);
});
