import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { hostOf } from "../../src/entry/library.ts";
import { skillcell } from "../support/cli.ts";
import { folder } from "../support/folders.ts";
import { databases, freshDatabase } from "../support/postgres.ts";
import { install, start } from "../support/runtime.ts";
import { serve } from "../support/server.ts";
import {
  $,
  eventually,
  installPost,
  installProbe,
  installWorkflow,
  launch,
  runWorkflow,
  workflowFile,
} from "./support.ts";

const dangerous = { permission: "dangerous" };
const guarded = {
  steps: { look: { skill: "look" }, wipe: { skill: "wipe", input: { n: $("steps.look.data") } } },
  output: $("steps.wipe.data.n + 1"),
};

describe.each(databases)("on %s", (kind) => {
  async function host(policy: object = {}) {
    const options = { database: await freshDatabase(kind), masterKey: "k".repeat(32), policy };
    const runtime = await start(options);
    const looks = await installProbe(runtime, "look", () => 41);
    const wipes = await installProbe(runtime, "wipe", undefined, dangerous);
    return { runtime, options, looks, wipes };
  }

  test("a run waits at its dangerous step, and goes on when another host approves", async () => {
    const { runtime, options, looks } = await host();
    expect(await installWorkflow(runtime, "tidy", guarded)).toMatchObject(dangerous);
    const { status, meta } = await runtime.invoke("tidy");
    expect(status).toBe("pending");
    expect(await runtime.approvals.get(meta.approvalId!)).toMatchObject({
      skill: "acme/wipe",
      input: { n: 41 },
    });
    expect((await runtime.runs.get(meta.runId!)).steps).toMatchObject([
      { state: "succeeded" },
      { state: "waiting", approvalId: meta.approvalId },
    ]);
    const other = await start(options);
    other.tools.register({ name: "wipe", level: "dangerous", input: true, handler: (input) => input });
    await other.approvals.approve(meta.approvalId!);
    expect(await runtime.calls.get(meta.callId)).toMatchObject({
      status: "success",
      data: 42,
      meta: { runId: meta.runId },
    });
    await expect(runtime.calls.get(meta.callId, { user: "bob" })).rejects.toThrow(/no such call/);
    expect(looks).toHaveLength(1);
  });

  test("a run whose approved step ends on a closing host is handed on at once", async () => {
    const { runtime, options } = await host();
    await installWorkflow(runtime, "tidy", guarded);
    const { meta } = await runtime.invoke("tidy");
    const closing = await start(options);
    const begun = Promise.withResolvers<void>();
    const handler = async (input) => {
      begun.resolve();
      await eventually(() => expect(hostOf(closing).invoker.closed).toBeDefined());
      return input;
    };
    closing.tools.register({ name: "wipe", level: "dangerous", input: true, handler });
    const approving = closing.approvals.approve(meta.approvalId!);
    await begun.promise;
    await closing.close();
    expect((await approving).result).toMatchObject({ status: "success" });
    expect(await runtime.calls.get(meta.callId)).toMatchObject({ status: "success", data: 42 });
  });

  test("a run is handed on at once if its host gets no further than the approved step's ending", async () => {
    const { runtime } = await host();
    await installWorkflow(runtime, "tidy", guarded);
    const { meta } = await runtime.invoke("tidy");
    vi.spyOn((await hostOf(runtime).workflows()).engine.waiting, "wake").mockResolvedValue();
    await runtime.approvals.approve(meta.approvalId!);
    expect(await runtime.calls.get(meta.callId)).toMatchObject({ status: "success", data: 42 });
  });

  test("so is the outer run, if its host gets no further than the inner one's ending", async () => {
    // An inner workflow has a run of its own only if it was approved as a whole.
    const { runtime } = await host({ approvals: { skills: ["tidy"] } });
    await installWorkflow(runtime, "tidy", guarded);
    await installWorkflow(runtime, "outer", { steps: { inner: { skill: "tidy" } } });
    const { meta } = await runtime.invoke("outer");
    const { result: inner } = await runtime.approvals.approve(meta.approvalId!);
    const { engine } = await hostOf(runtime).workflows();
    await engine.idle();
    const wake = engine.waiting.wake.bind(engine.waiting);
    vi.spyOn(engine.waiting, "wake").mockImplementationOnce(wake).mockResolvedValue();
    await runtime.approvals.approve(inner!.meta.approvalId!);
    expect(await runtime.calls.get(meta.callId)).toMatchObject({ status: "success" });
  });

  test.each(["tidy", "outer"])("a step that waits does not run once %s has been revoked", async (name) => {
    const { runtime, wipes } = await host();
    await installWorkflow(runtime, "tidy", guarded);
    await installWorkflow(runtime, "outer", { steps: { inner: { skill: "tidy" } } });
    const { meta } = await runtime.invoke("outer");
    await runtime.registry.revoke(`acme/${name}`, "1.0.0");
    const { result } = await runtime.approvals.approve(meta.approvalId!);
    expect(result.error?.message).toMatch(`acme/${name} 1.0.0, or its key, has been revoked`);
    expect(wipes).toEqual([]);
    expect(await runtime.runs.get(meta.runId!)).toMatchObject({ state: "failed" });
  });

  test("equal items each need their own approval, also inside a nested workflow", async () => {
    const { runtime, wipes } = await host();
    await installWorkflow(runtime, "tidy", guarded);
    const { meta } = await runWorkflow(runtime, { steps: { all: { skill: "tidy", forEach: [1, 1, 1] } } });
    const { items } = await runtime.approvals.list();
    await Promise.all(items.map(({ id }) => runtime.approvals.approve(id)));
    expect((await runtime.calls.wait(meta.callId)).data).toEqual({ all: [42, 42, 42] });
    expect(wipes).toHaveLength(3);
  });

  test("a workflow that the policy names waits itself, once, and then at its step", async () => {
    const { runtime, looks } = await host({ approvals: { skills: ["tidy"] } });
    await installWorkflow(runtime, "tidy", guarded);
    const { meta } = await runWorkflow(runtime, { steps: { inner: { skill: "tidy" } } });
    expect(looks).toHaveLength(0);
    for (const skill of ["acme/tidy", "acme/wipe"]) {
      const { items } = await runtime.approvals.list();
      expect(items).toMatchObject([{ skill }]);
      await runtime.approvals.approve(items[0]!.id);
    }
    expect((await runtime.calls.wait(meta.callId)).data).toEqual({ inner: 42 });
  });

  test("a rejection fails the run, a retry asks again, and cancelling takes the request back", async () => {
    const { runtime, looks, wipes } = await host();
    const { meta } = await runWorkflow(runtime, guarded);
    await runtime.approvals.reject(meta.approvalId!, { reason: "Not today." });
    expect((await runtime.calls.wait(meta.callId)).error).toMatchObject({ code: "rejected" });
    expect((await runtime.runs.retry(meta.runId!)).state).toBe("waiting");
    expect((await runtime.approvals.list()).items).toHaveLength(1);
    expect((await runtime.runs.cancel(meta.runId!)).steps[1]).toMatchObject({ state: "cancelled" });
    expect((await runtime.approvals.list()).items).toEqual([]);
    expect((await runtime.calls.get(meta.callId)).error?.code).toBe("cancelled");
    await expect(runtime.runs.retry(meta.runId!)).rejects.toThrow(/cannot be retried/);
    expect([looks.length, wipes.length]).toEqual([1, 0]);
  });

  test("a run whose approval lapses fails, and one whose other step fails takes its request back", async () => {
    const { runtime } = await host();
    const { db } = hostOf(runtime).store;
    const { meta } = await runWorkflow(runtime, guarded);
    await eventually(async () => {
      for (const table of ["approvals", "runs"] as const)
        await db.updateTable(table).set({ due_at: 1 }).execute();
      expect((await runtime.calls.get(meta.callId)).error?.message).toMatch(/Nobody approved/);
    });
    await install(runtime, "fail", "throw new Error('No.');");
    expect(
      (await runWorkflow(runtime, { steps: { a: { skill: "wipe" }, b: { skill: "fail" } } })).status,
    ).toBe("fatal");
    expect((await runtime.approvals.list()).items).toEqual([]);
  });

  test("a retry repeats only the failed step, and one that began an effect only by force", async () => {
    const { runtime, looks } = await host();
    const sends: unknown[] = await installProbe(
      runtime,
      "send",
      () => (sends.length < 2 ? { throw: {} } : "sent"),
      { permission: "exec" },
    );
    const { meta } = await runWorkflow(runtime, {
      steps: { look: { skill: "look" }, send: { skill: "send", needs: "look" } },
    });
    expect((await runtime.runs.list({ state: "failed" })).items).toMatchObject([{ id: meta.runId }]);
    await expect(runtime.runs.retry(meta.runId!)).rejects.toThrow(/may have had its side effect/);
    expect((await runtime.runs.retry(meta.runId!, { force: true })).state).toBe("succeeded");
    expect((await runtime.calls.get(meta.callId)).data).toEqual({ look: 41, send: "sent" });
    expect([looks.length, sends.length]).toEqual([1, 2]);
  });

  test("another host cancels a run that is under way", async () => {
    const { runtime, options } = await host();
    const hangs = await installProbe(runtime, "hang", () => new Promise(() => {}));
    const running = runWorkflow(runtime, { steps: { a: { skill: "hang" } } });
    const other = await start(options);
    await eventually(async () =>
      expect([hangs.length, (await other.runs.list()).items.length]).toEqual([1, 1]),
    );
    await other.runs.cancel((await other.runs.list()).items[0]!.id);
    expect((await running).error?.code).toBe("cancelled");
  });

  test("sensitive arguments are not readable in a run's rows, which go with their user", async () => {
    const { runtime } = await host();
    const input = { type: "object", properties: { pin: { type: "string", sensitive: true } } };
    await install(runtime, "keep", { input, body: "return input.pin;" });
    const steps = { a: { skill: "keep", input: { pin: $("input.pin") } }, b: { skill: "wipe", needs: "a" } };
    const { meta } = await runWorkflow(runtime, { input, steps }, { pin: "hunter2" }, { user: "ada" });
    expect((await runtime.runs.get(meta.runId!)).input).toEqual({ pin: "[redacted]" });
    const { db } = hostOf(runtime).store;
    const rows = async () => [
      ...(await db.selectFrom("runs").selectAll().execute()),
      ...(await db.selectFrom("run_calls").selectAll().execute()),
    ];
    expect(await rows()).toHaveLength(4);
    expect((await rows()).flatMap(Object.values).join()).not.toContain("hunter2");
    await runtime.tenants.deleteUser("default", "ada");
    expect(await rows()).toEqual([]);
  });

  test("a shutdown suspends a run, and a worker finishes it", async () => {
    const { runtime, options } = await host();
    const closing = Promise.withResolvers<Promise<void>>();
    const firsts = await installProbe(runtime, "first", () => closing.resolve(runtime.close()) ?? 1);
    await install(runtime, "second", "return 2;");
    const { status, meta } = await runWorkflow(runtime, {
      steps: { a: { skill: "first" }, b: { skill: "second", needs: "a" } },
    });
    expect(status).toBe("pending");
    await closing.promise;
    const next = await start(options);
    await next.startWorker();
    expect((await next.calls.wait(meta.callId)).data).toEqual({ a: 1, b: 2 });
    expect(firsts).toHaveLength(1);
  });

  test("a schedule makes runs as its user until it is removed", async () => {
    const { runtime } = await host();
    await expect(runtime.schedules.set("s", { cron: "61 * * * *", skill: "look" })).rejects.toThrow(
      /not a schedule/,
    );
    await expect(
      runtime.schedules.set("s", { cron: "@daily", timezone: "Mars", skill: "look" }),
    ).rejects.toThrow(/time zone/);
    const daily = await runtime.schedules.set("s", {
      cron: "30 6 * * *",
      timezone: "Asia/Tokyo",
      skill: "look",
      user: "ada",
    });
    expect(new Date(daily.nextAt!).toISOString()).toContain("T21:30:00");
    await runtime.schedules.set("s", { cron: "* * * * * *", skill: "look", user: "ada" });
    await runtime.startWorker();
    await eventually(async () =>
      expect((await runtime.runs.list({ state: "succeeded" })).items[0]).toMatchObject({
        schedule: "s",
        user: "ada",
      }),
    );
    await runtime.schedules.remove("s", { user: "ada" });
    expect((await runtime.schedules.list()).items).toEqual([]);
  });
});

test("the command approves a step of a workflow file, and the run ends", async () => {
  const runtime = await start();
  await install(runtime, "look", "return 41;");
  await install(runtime, "wipe", { ...dangerous, body: "return input;" });
  const { meta } = (await skillcell(runtime.home, ["run", workflowFile(guarded), "--json"])).json;
  expect((await skillcell(runtime.home, ["approvals", "approve", meta.approvalId])).status).toBe(0);
  expect((await runtime.calls.get(meta.callId)).data).toBe(42);
  expect((await skillcell(runtime.home, ["runs", "show", meta.runId])).stdout).toMatch(
    /wipe +wipe +succeeded/,
  );
});

test("after kill -9 a finished step is not run again, and one that was cut off is reported", async () => {
  const server = await serve(({ body }, response) => `${body}`.includes("hang") || response.end("1"));
  const policy = join(
    folder({ "p.json": JSON.stringify({ net: { allowPrivate: [server.origin] } }) }),
    "p.json",
  );
  const runtime = await start({ policy });
  await installPost(runtime, server.origin);
  const steps = { a: { skill: "post" }, b: { skill: "post", input: { hang: $("steps.a.data") } } };
  const command = launch(runtime.home, ["run", workflowFile({ steps }), "--policy", policy]);
  await eventually(() => expect(server.requests).toHaveLength(2));
  await command.kill();
  // As if its lease had ended.
  await hostOf(runtime).store.db.updateTable("runs").set({ due_at: 0 }).execute();
  await runtime.startWorker();
  const { id } = (await runtime.runs.list()).items[0]!;
  expect(await runtime.calls.wait(id)).toMatchObject({ status: "fatal", error: { code: "crashed" } });
  expect((await runtime.runs.get(id)).steps.map(({ state }) => state)).toEqual(["succeeded", "failed"]);
  expect(server.requests).toHaveLength(2);
});
