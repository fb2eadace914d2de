import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { addPackage, openRuntime, raisedQuotas, sessions } from "../fixture.ts";
import { atLeast, atMost, median, type Row } from "../measure.ts";
import { startWorkerd } from "../peers/workerd.ts";
import { cleanLoad, commandPath, type Load, type Server, startServer } from "../processes.ts";

/** `skillcell serve` with these packages installed, and a caller's token. */
export async function startSkillcell(
  packages: Buffer[],
  quotas: object = {},
): Promise<Server & { token: string; home: string }> {
  await using runtime = await openRuntime({ spareRunner: false });
  const { home } = runtime;
  for (const bytes of packages) await runtime.install(bytes);
  const { token } = await runtime.tokens.create({ tenant: "default", role: "caller" });
  writeFileSync(join(home, "policy.yaml"), JSON.stringify({ quotas: { ...raisedQuotas.quotas, ...quotas } }));
  const command = (port: number) => [process.execPath, commandPath, "serve", "--port", `${port}`];
  return { ...(await startServer(command, { SKILLCELL_HOME: home })), token, home };
}

export default async function http(): Promise<Row[]> {
  await using skillcell = await startSkillcell([addPackage]);
  await using workerd = await startWorkerd();
  const bodies = sessions.map(({ session }) => ({ input: { a: 1, b: 2 }, session }));
  const urls = [`${skillcell.origin}/v1/skills/add/invoke`, `${workerd.origin}/warm`];
  const loads = async (connections: number, seconds: number, rounds: number): Promise<Load[][]> => {
    const results: Load[][] = [[], []];
    for (let round = 0; round < rounds; round++) {
      for (const [index, url] of urls.entries()) {
        results[index]?.push(await cleanLoad(url, { connections, seconds, bodies, token: skillcell.token }));
      }
    }
    return results;
  };
  await loads(64, 3, 1);
  const [many, one] = [await loads(64, 4, 5), await loads(1, 2, 1)];
  const figures = (results: Load[][], figure: keyof Load) => {
    const [ours, value] = results.map((each) => median(each.map((load) => load[figure]))) as [number, number];
    return { ours, peer: { name: "workerd", value } };
  };
  return [
    {
      work: "warm calls, HTTP, 64 connections",
      ...figures(many, "perSecond"),
      unit: "calls/s",
      target: atLeast(2, 3),
    },
    { work: "p99 in that run", ...figures(many, "p99Ms"), unit: "ms", target: atMost(1 / 2, 1 / 4) },
    { work: "warm call, HTTP, one connection", ...figures(one, "p50Ms"), unit: "ms" },
  ];
}
