// Run by store.test.ts on a small disk of its own. It fills that disk, and prints what the host then says.
import { statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createRuntime } from "../../src/entry/index.ts";

const [home, skill] = process.argv.slice(2) as [string, string];
const errors: string[] = [];
const logger = {
  debug() {},
  info() {},
  warn() {},
  error: (_: object, message: string) => void errors.push(message),
};
await using runtime = await createRuntime({ home, logger, spareRunner: false });
const { url } = await runtime.serve({ port: 0 });
const headers = {
  authorization: `Bearer ${(await runtime.tokens.create({ role: "admin", operator: true })).token}`,
};
const callee = await runtime.open(skill);
const call = (options = {}) => runtime.invoke(callee, { text: "x".repeat(10_000) }, options);
const health = async () => (await fetch(`${url}/healthz`)).status;

for (let n = 0; n < 600; n++) await call();
await sleep(2500);
const { store } = await runtime.doctor();
writeFileSync(join(home, "filler"), Buffer.alloc(statfsSync(home).bavail * statfsSync(home).bsize));
let result = await call();
while (result.status === "success") result = await call();
// A new session is stored before the call runs, and may still fit where a record does not.
const inSessions = [];
for (let n = 0; n < 20; n++) inSessions.push(await call({ session: `s${n}` }));
await sleep(1500);
const full = {
  result,
  codes: [...new Set(inSessions.map(({ error }) => error?.code))],
  health: await health(),
  metrics: await (await fetch(`${url}/metrics`, { headers })).text(),
};
const pruned = await runtime.audit.prune({ before: Date.now() }).catch((error) => `${error}`);
for (let n = 0; n < 50 && (await health()) !== 200; n++) await sleep(100);
const after = { health: await health(), result: await call(), store: (await runtime.doctor()).store };
console.log(JSON.stringify({ store, full, errors, pruned, after }));
