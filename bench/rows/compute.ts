import { call, openRuntime, pack } from "../fixture.ts";
import { atMost, inTurns, mean, type Row, timeEach } from "../measure.ts";

/** Writes, parses, groups and sorts 100,000 CSV rows: the strings, objects and garbage of an ordinary skill. */
function table(): number {
  const lines: string[] = [];
  for (let row = 0; row < 100_000; row++)
    lines.push(`${row},region ${row % 17},${(row * 7919) % 1000}.25,item ${row % 501}`);
  const records = lines
    .join("\n")
    .split("\n")
    .map((line) => line.split(","))
    .map(([id, region, amount, item]) => ({ id: Number(id), region, amount: Number(amount), item }));
  const totals = new Map<string, number>();
  for (const { region, item, amount } of records) {
    totals.set(`${region}/${item}`, (totals.get(`${region}/${item}`) ?? 0) + amount);
  }
  return records.sort((a, b) => a.amount - b.amount).length + totals.size;
}

function primes(): number {
  let found = 0;
  for (let n = 2; n < 1_000_000; n++) {
    let divisor = 2;
    while (divisor * divisor <= n && n % divisor !== 0) divisor++;
    if (divisor * divisor > n) found++;
  }
  return found;
}

export default async function compute(): Promise<Row[]> {
  await using runtime = await openRuntime();
  const rows: Row[] = [];
  for (const [work, task] of [
    ["100,000 CSV rows", table],
    ["arithmetic", primes],
  ] as const) {
    await runtime.install(await pack(task.name, `export default ${task}`));
    // Ten runs take in two full collections. Fewer would hold one or none by chance.
    const [ours, value] = await inTurns(9, [
      async () => mean(await timeEach(10, () => call(runtime, task.name, {}, { session: "s" }))),
      async () => mean(await timeEach(10, task)),
    ]);
    rows.push({
      work: `compute: ${work}`,
      ours,
      unit: "ms",
      peer: { name: "plain Node", value },
      target: atMost(1.15, 1.05),
    });
  }
  return rows;
}
