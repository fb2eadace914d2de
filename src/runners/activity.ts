import { readFileSync } from "node:fs";

export interface Activity {
  cpuMs: number;
  threads: number;
  /** Where its main thread last ran. */
  processor: number;
}

/** What /proc tells of a process, where there is one. */
export function readActivity(pid: number | undefined): Activity | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const cpuMs = (Number(fields[11]) + Number(fields[12])) * 10;
    return { cpuMs, threads: Number(fields[17]), processor: Number(fields[36]) };
  } catch {
    return undefined;
  }
}
