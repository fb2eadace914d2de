import type { Command } from "commander";
import { defaultTenant } from "../../model/owner.ts";
import type { Scope } from "../../workflows/runs.ts";
import { listing, print, time } from "../output.ts";
import { type JsonValue, json } from "../values.ts";
import { tenantOption, userOption, withRuntime } from "../with-runtime.ts";

interface SetOptions extends Scope {
  cron: string;
  timezone?: string;
  input?: JsonValue;
}

export function register(program: Command): void {
  const schedule = program.command("schedule").description("call a skill or workflow at set times");
  schedule
    .command("set <name> <skill>")
    .alias("add")
    .description("add a schedule for an installed skill, or replace the one of that name")
    .requiredOption("--cron <pattern>", 'minute, hour, day, month and weekday, such as "0 6 * * mon-fri"')
    .option("--timezone <name>", "an IANA name, such as Europe/Berlin (default: UTC)")
    .option("--input <json>", "the arguments: JSON, @file, or - for stdin (default: {})", json)
    .addOption(tenantOption())
    .addOption(userOption())
    .action(async (name: string, skill: string, options: SetOptions, command: Command) => {
      const input = await options.input?.();
      const made = await withRuntime(command, ({ schedules }) =>
        schedules.set(name, { ...options, skill, input }),
      );
      print(
        command,
        made,
        ({ nextAt }) =>
          `${name} first fires at ${time(nextAt)}, if \`skillcell serve\` or \`skillcell worker\` is running.`,
      );
    });
  schedule
    .command("list", { isDefault: true })
    .description("list the schedules")
    .addOption(tenantOption())
    .action(async ({ tenant = defaultTenant }: Scope, command: Command) => {
      const { items } = await withRuntime(command, ({ schedules }) =>
        schedules.list({ tenant, limit: 1000 }),
      );
      const rows = items.map((each) => [
        each.name,
        each.user,
        each.skill,
        `${each.cron} (${each.timezone})`,
        time(each.nextAt),
        each.lastRunId,
      ]);
      print(command, items, () =>
        listing(["NAME", "USER", "SKILL", "CRON", "NEXT", "LAST RUN"], rows, "There are no schedules."),
      );
    });
  schedule
    .command("remove <name>")
    .description("remove a schedule")
    .addOption(tenantOption())
    .addOption(userOption())
    .action(async (name: string, scope: Scope, command: Command) => {
      print(
        command,
        await withRuntime(command, ({ schedules }) => schedules.remove(name, scope)),
        () => `Removed ${name}.`,
      );
    });
}
