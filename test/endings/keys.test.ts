import { describe, expect, test, vi } from "vitest";
import { hostOf } from "../../src/entry/library.ts";
import { SkillcellError } from "../../src/model/errors.ts";
import { databases } from "../support/postgres.ts";
import { install } from "../support/runtime.ts";
import { installWorkflow } from "../workflows/support.ts";
import { ledgerHost } from "./support.ts";

const keyed = { idempotencyKey: "once" };

describe.each(databases)("on %s", (kind) => {
  test("a run that failed after an effect keeps its key, though its host never stored the ending", async () => {
    const { runtime, writes } = await ledgerHost(kind);
    await install(runtime, "busy", 'throw Object.assign(new Error("Busy."), { retryable: true });');
    await installWorkflow(runtime, "flow", {
      steps: { pay: { skill: "pay" }, busy: { skill: "busy", needs: ["pay"], retries: 0 } },
    });
    const { openCalls } = hostOf(runtime);
    const end = openCalls.end.bind(openCalls);
    const dying = vi.spyOn(openCalls, "end").mockImplementation(async (call, ...rest) => {
      if (call.callee !== "flow") return end(call, ...rest);
      openCalls.release(openCalls.claimOf(call)!);
      throw new SkillcellError("crashed", "The host is gone.");
    });
    const { callId } = (await runtime.invoke("flow", {}, keyed)).meta;
    dying.mockRestore();
    expect(await runtime.invoke("flow", {}, keyed)).toMatchObject({
      status: "fatal",
      error: { code: "skill_error", hint: expect.stringContaining("A side effect had begun") },
      meta: { callId },
    });
    expect(writes()).toEqual([1, 1]);
  });

  test("a final refusal is kept under its key, though the host stopped the call at that moment", async () => {
    const { runtime } = await ledgerHost(kind);
    await runtime.tenants.setPolicy("default", { maxPermission: "read" });
    const { invoker } = hostOf(runtime);
    const invoke = invoker.invoke.bind(invoker);
    vi.spyOn(invoker, "invoke").mockImplementationOnce((call, input) => {
      call.stop(new SkillcellError("unavailable", "The runtime is shutting down."));
      return invoke(call, input);
    });
    const first = await runtime.invoke("pay", {}, keyed);
    expect(first.error?.code).toBe("denied");
    expect((await runtime.invoke("pay", {}, keyed)).meta.callId).toBe(first.meta.callId);
  });
});
