import type { Command } from "commander";
import { bullets, table } from "../../../operations/words.ts";
import type { Diagnosis } from "../../../services/doctor/diagnose.ts";
import { print } from "../output.ts";
import { policyOption, withRuntime, workspaceOption } from "../where.ts";

const megabytes = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MB`;

function describeStore({ bytes, freeBytes, bytesPerDay, daysLeft, auditDays }: Diagnosis["store"]): string {
  return [
    `The store takes ${megabytes(bytes)}, and its audit grew by ${megabytes(bytesPerDay)} in the last day.`,
    freeBytes !== undefined && `Its disk has ${megabytes(freeBytes)} free.`,
    daysLeft !== undefined && daysLeft <= 3650 && `At this rate the disk is full in ${daysLeft} days.`,
    auditDays === null
      ? "Audit records are kept for ever. Set retention.auditDays in the policy, or run `skillcell audit prune`."
      : `Audit records are kept for ${auditDays} days.`,
  ]
    .filter(Boolean)
    .join("\n");
}

function inWords({ ok, node, platform, checks, store, scripts }: Diagnosis): string {
  const rows = checks.map(({ name, inForce, detail }) => [name, inForce ? "in force" : "MISSING", detail]);
  const remedies = new Set(checks.flatMap(({ remedy }) => remedy ?? []));
  const verdict = ok ? "Every layer is in force." : [...remedies].join("\n");
  const lacking = scripts.length > 0 ? `\n\n${bullets("For scripts:", scripts, "!").join("\n")}` : "";
  return `Node ${node} on ${platform}\n\n${table(["LAYER", "STATE", "FOUND"], rows)}\n\n${describeStore(store)}\n\n${verdict}${lacking}`;
}

export function register(program: Command): void {
  program
    .command("doctor")
    .description("try each layer of the sandbox, say which are in force, and how fast the store grows")
    .addOption(policyOption())
    .addOption(workspaceOption())
    .action(async (_: unknown, command: Command) => {
      const diagnosis = await withRuntime(command, (runtime) => runtime.doctor());
      print(command, diagnosis, inWords);
      if (!diagnosis.ok) process.exitCode = 1;
    });
}
