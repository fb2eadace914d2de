import { basename } from "node:path";
import type { Command } from "commander";
import { askApproval } from "../approval.ts";
import { watchOutput } from "../progress.ts";
import { onTerminal } from "../prompt.ts";
import { readBytes } from "../read.ts";
import { type Collecting, showResult } from "../result.ts";
import { cancellable } from "../signals.ts";
import { findTarget } from "../target.ts";
import { type JsonValue, json, repeated } from "../values.ts";
import { policyOption, tenantOption, userOption, withRuntime, workspaceOption } from "../with-runtime.ts";

interface RunOptions extends Collecting {
  input?: JsonValue;
  config?: JsonValue;
  session?: string;
  operation?: string;
  root?: string;
  workspace?: string;
  file?: string[];
  yes?: boolean;
}

async function run(written: string, options: RunOptions, command: Command): Promise<void> {
  const { tenant, user, session } = options;
  const input = options.input ? await options.input() : {};
  await withRuntime(command, async (runtime) => {
    runtime.internals.pool.warm();
    const files: { name: string; bytes: Buffer }[] = [];
    for (const path of options.file ?? []) {
      files.push({ name: basename(path), bytes: await readBytes(path, runtime.policy.limits.fileBytes) });
    }
    const target = await findTarget(runtime, written, options);
    const call = { tenant, user, session, files: options.file && files, ...watchOutput(runtime) };
    let result = await cancellable((signal) => runtime.invoke(target, input, { ...call, signal }));
    const { callId, runId } = result.meta;
    // A workflow may wait at one step after another.
    for (let asked: string | undefined; result.status === "pending" && onTerminal(); ) {
      if (!result.meta.approvalId || result.meta.approvalId === asked) break;
      asked = result.meta.approvalId;
      result = await askApproval(runtime, asked);
      if (runId) result = await runtime.calls.get(callId, { tenant, user });
    }
    await showResult(command, runtime, result, options);
  });
}

export function register(program: Command): void {
  program
    .command("run")
    .description("call a skill")
    .argument("<skill>", "a folder, a .skill or workflow file, or the name of an installed skill")
    .option("--input <json>", "the arguments: JSON, @file, or - for stdin (default: {})", json)
    .option("--file <path>", "give the call a file, which appears in ctx.tmp; repeatable", repeated)
    .option("--out <dir>", "save attached files there, overwriting nothing")
    .option("--operation <name>", "which of the skill's operations")
    .option("--session <id>", "calls of one session share their versions and quotas")
    .addOption(tenantOption())
    .addOption(userOption())
    .addOption(policyOption())
    .addOption(workspaceOption())
    .option("--config <json>", "settings for a folder or package: JSON or @file", json)
    .option("--root <dir>", "a wider folder from which a folder's code may import")
    .option("-y, --yes", "consent to what a folder or package declares; it never approves a call")
    .addHelpText(
      "after",
      `
Examples:
  skillcell run ./my-skill --input '{"name": "Ada"}'
  skillcell run acme/report --input @march.json --file sales.csv --out reports`,
    )
    .action(run);
}
