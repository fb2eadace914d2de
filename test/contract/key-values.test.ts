import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { Runtime } from "../../src/entry/index.ts";
import { hostOf } from "../../src/entry/library.ts";
import { caughtUp, storedRows, twoHosts } from "../support/hosts.ts";
import { databases, freshDatabase } from "../support/postgres.ts";
import { install, start } from "../support/runtime.ts";

const policy = { fullyTrusted: ["acme"] };
const bodies = {
  count: `return (input.shared ? ctx.kv.tenant : ctx.kv).update("n", (n = 0) => n + 1, input.options);`,
  many: `return Promise.all(Array.from({ length: 200 }, () => ctx.kv.update("n", async (n = 0) => n + 1)));`,
  set: `return ctx.kv.set(input.key ?? "n", input.value, input.options);`,
  look: `const kv = input.shared ? ctx.kv.tenant : ctx.kv; return [await kv.get("n"), await kv.list()];`,
  crossed: `let runs = 0;
    const value = await ctx.kv.update("n", async (n = 0) => (runs++ || (await ctx.kv.set("n", 10)), n + 1));
    return { value, runs };`,
  mistakes: `const tries = [() => { throw Object.assign(new Error(), { code: "own" }); }, () => {}, () => new Map([[1, 2]]), 5];
    const codes = [];
    for (const change of tries) await ctx.kv.update("n", change).catch(({ code }) => codes.push(code));
    return codes;`,
  circular: `const { kv } = ctx;
    const tries = [(n = 0) => kv.update("n", () => n + 1), async (n = 0) => (await kv.get("m"), await kv.set("n", n + 1), 0)];
    const messages = [];
    for (const change of tries) await kv.update("n", change).catch(({ message }) => messages.push(message));
    return [messages, await kv.update("n", () => "free")];`,
  forgets: `ctx.kv.update("n", () => 99);`,
  stalls: `await ctx.kv.update("n", () => (ctx.progress("held"), new Promise((done) => setTimeout(done, 1e6))));`,
  who: "return [ctx.tenant, ctx.user, ctx.userFolder];",
};
const source = `export default async function (input, ctx) {
  ${Object.entries(bodies)
    .map(([name, body]) => `if (input.do === "${name}") { ${body} }`)
    .join("\n")} }`;

const installData = (runtime: Runtime, spec = {}, options = {}) =>
  install(
    runtime,
    "data",
    { source, permission: "exec", capabilities: { kv: "tenant" }, limits: { timeoutMs: 120_000 }, ...spec },
    options,
  );

/** Gives the data, or the error's code. */
async function ask(runtime: Runtime, what: keyof typeof bodies, input = {}, options = {}) {
  const { data, error } = await runtime.invoke("data", { do: what, ...input }, options);
  return error?.code ?? data;
}

const upTo = (count: number) => Array.from({ length: count }, (_, at) => at + 1);
const sorted = (numbers: unknown[]) => (numbers as number[]).toSorted((a, b) => a - b);

describe.each(databases)("on %s", (kind) => {
  test("200 parallel increments on two hosts are all counted", { timeout: 120_000 }, async () => {
    const hosts = await twoHosts(kind);
    await installData(hosts[0]);
    await caughtUp(hosts[1], hosts[0]);
    const calls = upTo(200).map((n) => ask(hosts[n % 2]!, "count", { shared: true }, { user: `u${n % 7}` }));
    expect(sorted(await Promise.all(calls))).toEqual(upTo(200));
  });

  test("a key expires, and then takes no room", async () => {
    const runtime = await start({
      database: await freshDatabase(kind),
      policy: { limits: { kvBytes: 200 } },
    });
    await installData(runtime);
    onTestFinished(() => void vi.useRealTimers());
    const pass = (ms: number) =>
      vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms, shouldAdvanceTime: true });
    const options = { ttlMs: 600_000 };
    await ask(runtime, "count", { options });
    expect(await ask(runtime, "count")).toBe(2);
    await ask(runtime, "set", { key: "kept", value: 1, options });
    await ask(runtime, "set", { key: "kept", value: 2 });
    expect(await ask(runtime, "set", { key: "more", value: 1 })).toBe("quota_exceeded");
    pass(600_001);
    expect(await ask(runtime, "look")).toEqual([null, ["kept"]]);
    expect(await ask(runtime, "set", { key: "more", value: 1, options })).toBe(null);
    pass(600_001);
    await hostOf(runtime).upkeep.sweep();
    const { kv, kv_usage } = await storedRows(runtime);
    expect(kv).toHaveLength(1);
    expect(JSON.parse(kv_usage![0]!).bytes).toBe(JSON.parse(kv![0]!).size);
    expect(await ask(runtime, "count")).toBe(1);
  });
});

test.each(["isolate", "worker"])("update in the %s runtime", async (kind) => {
  const runtime = await start({ policy });
  await installData(runtime, { runtime: kind }, { allTenants: true });
  const session = "s";
  expect(await ask(runtime, "many", {}, { session })).toEqual(upTo(200));
  expect(await ask(runtime, "crossed", {}, { session })).toEqual({ value: 11, runs: 2 });
  const codes = ["own", "invalid_input", "invalid_input", "invalid_input"];
  expect(await ask(runtime, "mistakes", {}, { session })).toEqual(codes);
  const refusal = 'kv.update cannot end, since this call writes "n" during it.';
  expect(await ask(runtime, "circular", {}, { session, user: "other" })).toEqual([
    [refusal, refusal],
    "free",
  ]);
  expect(await ask(runtime, "forgets", {}, { session })).toBe("skill_error");
  for (const options of [{ ttl: 5 }, { ttlMs: 0 }, { ttlMs: "5" }, 60])
    expect(await ask(runtime, "set", { value: 1, options }, { session })).toBe("invalid_input");

  const [held, stop] = [Promise.withResolvers(), new AbortController()];
  const stalled = ask(runtime, "stalls", {}, { onProgress: held.resolve, signal: stop.signal });
  await held.promise;
  expect(await ask(runtime, "count", {}, { session })).toBe(12);
  stop.abort();
  await stalled;
  const who = await ask(runtime, "who", {}, { tenant: "org_A", user: "ann" });
  expect(who).toEqual(["org_A", "ann", "ann"]);
});

test("the tenant's data is shared by its users, outlasts each, and needs consent and the policy", async () => {
  const runtime = await start();
  await installData(runtime, { capabilities: { kv: true } }, { allTenants: true });
  const shared = { shared: true };
  expect(await ask(runtime, "look", shared)).toBe("denied");
  const consent = vi.fn((_review: unknown) => true);
  await installData(runtime, { version: "2.0.0" }, { allTenants: true, consent });
  expect(consent.mock.calls[0]?.[0]).toMatchObject({
    widening: ["Read and change its publisher's stored data that all users of the tenant share"],
  });
  await ask(runtime, "count", shared, { user: "ann" });
  await runtime.tenants.deleteUser("default", "ann");
  expect(await ask(runtime, "look", shared, { user: "bob" })).toEqual([1, ["n"]]);
  expect(await ask(runtime, "look", {}, { user: "bob" })).toEqual([null, []]);
  expect(await ask(runtime, "look", shared, { tenant: "other" })).toEqual([null, []]);
  await runtime.tenants.setPolicy("default", { kv: "user" });
  expect([await ask(runtime, "look", shared), await ask(runtime, "count")]).toEqual(["denied", 1]);
  expect((await runtime.tenants.delete("default")).deleted.kv).toBe(2);
});
