import { describe, expect, it } from "vitest";
import { workerPolicy } from "../support/jail.ts";
import { install, start } from "../support/runtime.ts";

const runtime = await start({ shared: true, policy: { ...workerPolicy, retries: 0 } });
let count = 0;

describe.each(["isolate", "worker"])("an author's habits, in the %s runtime", (engine) => {
  async function run(body: string) {
    const name = `habit${++count}`;
    await install(runtime, name, { body, runtime: engine, permission: "exec", capabilities: { kv: true } });
    return runtime.invoke(name, {});
  }

  it("lets ctx be spread", async () => {
    const { data } = await run(`const copy = { ...ctx, extra: 1 };
      await copy.tmp.writeFile("a", "b");
      return [await copy.step("read", () => copy.tmp.readText("a")), copy.signal === ctx.signal];`);
    expect(data).toEqual(["b", true]);
  });

  it.each([
    ["return { text: ctx.kv.get('a') };", /result.text, which is of type Promise.*await is missing/],
    ["return new Response('a');", /type Response.*response.json/],
    ["return [new Error('a')];", /result\[0\], which is of type Error/],
    ["await ctx.kv.set('a', { old: ctx.kv.get('a') });", /value.old, which is of type Promise/],
    ["await ctx.kv.set('a', new Map([[1, 2]]));", /type Map.*fromEntries/],
  ])("refuses what JSON would empty: %s", async (body, reason) => {
    const { error } = await run(body);
    expect(`${error?.message} ${error?.hint}`).toMatch(reason);
  });
});

it("gives console output while the call still runs", async () => {
  await install(
    runtime,
    "talks",
    "console.log('begun'); await new Promise((done) => setTimeout(done, 14000));",
  );
  const stopping = new AbortController();
  const result = await runtime.invoke(
    "talks",
    {},
    { signal: stopping.signal, onLog: () => stopping.abort() },
  );
  expect(result.error?.code).toBe("cancelled");
});

it("tells a worker skill that no flag allows a child process", async () => {
  const source = 'import { execSync } from "node:child_process"; export default () => execSync("true");';
  await install(runtime, "spawns", { source, runtime: "worker" });
  expect((await runtime.invoke("spawns", {})).error?.hint).toMatch(/No setting/);
});
