import { describe, expect, test, vi } from "vitest";
import { hostOf } from "../../src/entry/library.ts";
import { heldApi } from "../support/held-api.ts";
import { startServer } from "../support/http.ts";
import { databases } from "../support/postgres.ts";
import { install } from "../support/runtime.ts";
import { eventually, installWorkflow } from "../workflows/support.ts";
import { ledgerHost, storyOf } from "./support.ts";

const keyed = () => ({ idempotencyKey: "k", signal: AbortSignal.timeout(20_000) });

describe.each(databases)("a host is killed, on %s", (kind) => {
  async function killedIn(skill: string, input: object, world: Awaited<ReturnType<typeof ledgerHost>>) {
    const { caller, kill } = await world.serveApart();
    caller(`POST /v1/skills/${skill}/invoke`, { input, idempotencyKey: "k" }).catch(() => {});
    await eventually(() => expect(world.api.count("/held")).toBe(1));
    await kill();
    world.api.release();
  }

  test("after an effect, the key's repeat is told `crashed`, as are the audit and the statistics", async () => {
    const world = await ledgerHost(kind);
    const { runtime } = world;
    await killedIn("pay", { hold: "during" }, world);
    const result = await runtime.invoke("pay", { hold: "during" }, keyed());
    expect(result).toMatchObject({
      status: "fatal",
      error: { code: "crashed" },
      meta: { skill: "acme/pay" },
    });
    expect(world.writes()).toEqual([1, 0]);
    expect(await storyOf(runtime, result.meta.callId)).toEqual(["start", "call fatal crashed"]);
    expect(await runtime.calls.get(result.meta.callId)).toMatchObject({ status: "fatal" });
    expect((await runtime.stats()).total).toMatchObject({ calls: 1, failures: 1 });
  });

  test("before any effect, the key's repeat runs", async () => {
    const world = await ledgerHost(kind);
    await killedIn("pay", { hold: "before" }, world);
    expect(await world.runtime.invoke("pay", { hold: "before" }, keyed())).toMatchObject({ data: "paid" });
    expect(world.writes()).toEqual([1, 1]);
    const { records } = await world.runtime.audit.query({ kind: "call" });
    expect(records.map(({ status }) => status)).toEqual(["success", "retryable"]);
  });

  test("in a workflow, the key's repeat gets the run's result", async () => {
    const world = await ledgerHost(kind);
    const steps = { one: { skill: "pay" }, two: { skill: "pay", input: { hold: "before" }, needs: ["one"] } };
    await installWorkflow(world.runtime, "twice", { steps });
    await killedIn("twice", {}, world);
    const result = await world.runtime.invoke("twice", {}, keyed());
    expect(result).toMatchObject({ status: "success", data: { one: "paid", two: "paid" } });
    expect(world.writes()).toEqual([2, 2]);
    expect(await storyOf(world.runtime, result.meta.callId)).toEqual(["call pending", "call success"]);
  });

  test("an approved call ends as `crashed`, and so does its request", async () => {
    const { runtime, api, serveApart } = await ledgerHost(kind);
    const { approver, kill } = await serveApart();
    const { callId, approvalId } = (await runtime.invoke("wipe", { hold: "during" })).meta;
    approver(`POST /v1/approvals/${approvalId}/approve`).catch(() => {});
    await eventually(() => expect(api.count("/held")).toBe(1));
    await kill();
    const result = await runtime.calls.wait(callId, { signal: AbortSignal.timeout(20_000) });
    expect(result).toMatchObject({ status: "fatal", error: { code: "crashed" }, meta: { approvalId } });
    expect(await runtime.approvals.get(approvalId!)).toMatchObject({ state: "done", result });
    expect(await storyOf(runtime, callId)).toEqual(["call pending", "start", "call fatal crashed"]);
  });

  test("a repeat that waits does not run when the key goes with its user", async () => {
    const { runtime, api, serveApart, writes } = await ledgerHost(kind);
    const { caller, child } = await serveApart();
    caller("POST /v1/skills/pay/invoke", { input: { hold: "during" }, idempotencyKey: "k" }).catch(() => {});
    await eventually(() => expect(api.count("/held")).toBe(1));
    child.kill("SIGSTOP");
    // It looks again only when the deletion is over.
    const { endings } = hostOf(runtime);
    const looked = Promise.withResolvers<void>();
    const deleting = looked.promise.then(() => runtime.tenants.deleteUser("default", "local"));
    vi.spyOn(endings, "settle").mockImplementationOnce(async () => {
      looked.resolve();
      await deleting;
      return undefined;
    });
    const repeat = await runtime.invoke("pay", { hold: "during" }, keyed());
    expect(repeat).toMatchObject({ error: { code: "cancelled" } });
    expect(writes()).toEqual([1, 0]);
  });

  test("a repeat that arrives while its user is being deleted does not run once the key has gone", async () => {
    const { runtime, api, serveApart, writes } = await ledgerHost(kind);
    const { caller, child } = await serveApart();
    caller("POST /v1/skills/pay/invoke", { input: { hold: "during" }, idempotencyKey: "k" }).catch(() => {});
    await eventually(() => expect(api.count("/held")).toBe(1));
    child.kill("SIGSTOP");
    api.release();
    const deleting = runtime.tenants.deleteUser("default", "local");
    await expect.poll(async () => (await hostOf(runtime).tenants.get("default")).leaving).toHaveLength(1);
    const repeat = await runtime.invoke("pay", { hold: "during" }, keyed());
    await deleting;
    child.kill("SIGKILL");
    expect([repeat.error?.code, writes()]).toEqual(["cancelled", [1, 0]]);
  });

  test("a host that only stalls never repeats an effect or adds an ending", async () => {
    const { runtime, api, serveApart, writes } = await ledgerHost(kind);
    const { caller, child } = await serveApart();
    const first = caller("POST /v1/skills/pay/invoke", { input: { hold: "before" }, idempotencyKey: "k" });
    await eventually(() => expect(api.count("/held")).toBe(1));
    child.kill("SIGSTOP");
    api.release();
    const repeat = runtime.invoke("pay", { hold: "before" }, keyed());
    // On PostgreSQL it is taken for dead. On SQLite it is known to live, so the repeat waits for it.
    await (kind === "postgres" ? repeat : new Promise((resolve) => setTimeout(resolve, 1500)));
    child.kill("SIGCONT");
    expect(await repeat).toMatchObject({ data: "paid" });
    const { meta, status } = (await first).json;
    expect(status).toBe(kind === "postgres" ? "retryable" : "success");
    expect(writes()).toEqual([1, 1]);
    expect(await storyOf(runtime, meta.callId)).toHaveLength(2);
  });
});

test("a repeat whose client has gone gives up its place", async () => {
  const api = await heldApi();
  const { runtime, as } = await startServer({ policy: api.policy });
  await install(runtime, "pay", { ...api.manifest, body: api.post("/held") });
  const [caller, operator] = [await as("caller"), await as("admin", { operator: true })];
  const send = (signal?: AbortSignal) =>
    caller("POST /v1/skills/pay/invoke", { idempotencyKey: "k" }, { signal });
  const inFlight = async () =>
    Number(/^skillcell_http_requests_in_flight (\d+)/m.exec((await operator("GET /metrics")).text)?.[1]);
  const first = send();
  await eventually(() => expect(api.count("/held")).toBe(1));
  const leaving = new AbortController();
  for (let n = 0; n < 5; n++) send(leaving.signal).catch(() => {});
  await expect.poll(inFlight).toBe(7);
  leaving.abort();
  await expect.poll(inFlight, { timeout: 5000 }).toBe(2);
  api.release();
  expect((await first).json.status).toBe("success");
  expect(await hostOf(runtime).store.db.selectFrom("open_calls").selectAll().execute()).toEqual([]);
});
