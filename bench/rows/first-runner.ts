import { setTimeout as sleep } from "node:timers/promises";
import { addPackage, call, openRuntime } from "../fixture.ts";
import { atMost, inTurns, type Row, timeEach } from "../measure.ts";
import { run } from "../processes.ts";

export default async function firstRunner(): Promise<Row[]> {
  await using cold = await openRuntime({ spareRunner: false });
  await using spared = await openRuntime();
  for (const runtime of [cold, spared]) await runtime.install(addPackage, { allTenants: true });
  let made = 0;
  const alone = (work: () => Promise<unknown>) => async (): Promise<number> => {
    // Long enough for the last spare to have started.
    await sleep(250);
    return (await timeEach(1, work))[0] as number;
  };
  const options = () => ({ tenant: `t${made++}`, session: "s" });
  const [ours, withSpare, value] = await inTurns(21, [
    alone(() => call(cold, "add", { a: 1, b: 2 }, options())),
    alone(() => call(spared, "add", { a: 1, b: 2 }, options())),
    // A runner has no environment either, and some variables make Node start more slowly.
    alone(() => run(process.execPath, ["-e", "0"], { env: {} })),
  ]);
  const peer = { name: "`node -e 0`", value };
  return [
    { work: "first call of a tenant that has no runner", ours, unit: "ms", peer, target: atMost(1.2, 1) },
    { work: "the same with a spare runner up", ours: withSpare, unit: "ms", peer, target: atMost(0.2) },
  ];
}
