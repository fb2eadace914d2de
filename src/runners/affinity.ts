import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import type { Socket } from "node:net";

let processors: number[] | undefined;
let shell: Socket | undefined;

/** Those that this process may use, or their second half. */
function processorList(half: boolean): string {
  processors ??= (/^Cpus_allowed_list:\s*(\S+)/m.exec(readFileSync("/proc/self/status", "utf8"))?.[1] ?? "")
    .split(",")
    .flatMap((range) => {
      const [first = 0, last = first] = range.split("-").map(Number);
      return Array.from({ length: last - first + 1 }, (_, step) => first + step);
    });
  return processors.slice(half ? Math.floor(processors.length / 2) : 0).join(",");
}

/** A shell command that does the work of `confine`, or nothing where it cannot. */
export function affinityCommand(pid: number | "$$", confined: boolean): string {
  try {
    return `/usr/bin/taskset -a -p -c ${processorList(confined)} ${pid} 2>&-; `;
  } catch {
    return "";
  }
}

/** Node cannot set affinity, and each process that it starts blocks it, so one shell does. It ends with the host. */
function startShell(): Socket {
  const child = spawn("/bin/sh", [], { stdio: ["pipe", "ignore", "ignore"], env: {} });
  child.on("error", () => {}).unref();
  const input = (child.stdin as Socket).on("error", () => {}).unref();
  input.write(`${affinityCommand("$$", true)}\n`);
  return input;
}

/**
 * Keeps a process to half of the processors, or frees it. A low priority is not enough: Linux lets a running
 * thread finish its slice of milliseconds, so a short call is quick only if some processor is free.
 */
export function confine(pid: number, confined: boolean): void {
  try {
    shell ??= startShell();
    shell.write(`${affinityCommand(pid, confined)}\n`);
  } catch {
    // The priority still applies.
  }
}
