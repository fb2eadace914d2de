import { Argument, type Command } from "commander";
import { defaultTenant } from "../../model/owner.ts";
import { everyPage } from "../../model/paging.ts";
import type { Access, Subscription, SubscriptionState } from "../../registry/marketplace.ts";
import { bullets, quotation } from "../consent.ts";
import { listing, print, time } from "../output.ts";
import { tenantOption, withRuntime } from "../with-runtime.ts";

function describeSubscription({ name, tenant, state }: Subscription): string {
  const next = state === "approved" ? ` To use it: skillcell install ${name} --tenant ${tenant}` : "";
  return `The subscription of tenant ${tenant} to ${name} is ${state}.${next}`;
}

export function register(program: Command): void {
  const market = program
    .command("market")
    .description("offer skills to other tenants, and subscribe to theirs");

  market
    .command("list")
    .description("list the skills on offer")
    .addOption(tenantOption())
    .action(async ({ tenant }: { tenant?: string }, command: Command) => {
      const found = await withRuntime(command, ({ marketplace }) =>
        everyPage((page) => marketplace.listings({ tenant, ...page })),
      );
      const rows = found.map(({ name, version, access, quality, subscription, description }) => [
        ...[name, version, access, quality, subscription],
        description.slice(0, 60),
      ]);
      const head = ["NAME", "VERSION", "ACCESS", "QUALITY", "SUBSCRIPTION", "DESCRIPTION"];
      print(command, found, () => listing(head, rows, "No skill is on offer."));
    });

  market
    .command("show <skill>")
    .description("show a skill on offer, and what each version may do")
    .addOption(tenantOption())
    .action(async (written: string, { tenant = defaultTenant }: { tenant?: string }, command: Command) => {
      const shown = await withRuntime(command, ({ marketplace }) => marketplace.show(tenant, written));
      print(command, shown, ({ name, description, access, quality, subscription, versions }) =>
        [
          `${name} (access: ${access}, quality: ${quality ?? "unknown"}, subscription: ${subscription ?? "none"})`,
          quotation(description),
          ...versions.flatMap(({ version, revoked, deprecated, capabilities }) =>
            bullets(
              `${version}${revoked ? " (revoked)" : deprecated ? " (deprecated)" : ""} may:`,
              capabilities.length > 0 ? capabilities : ["Only compute"],
            ),
          ),
        ].join("\n"),
      );
    });

  market
    .command("access <skill>")
    .description("offer a published skill to all, on request, or not at all")
    .addArgument(new Argument("<access>").choices(["public", "request", "unlisted"]))
    .action(async (written: string, access: Access, _: object, command: Command) => {
      const set = await withRuntime(command, ({ marketplace }) => marketplace.setAccess(written, access));
      print(command, set, ({ name }) => `Access to ${name} is now: ${access}.`);
    });

  market
    .command("subscribe <skill>")
    .description("subscribe, or ask its publisher for access")
    .option("--message <text>", "for the publisher")
    .addOption(tenantOption())
    .action(async (name: string, options: { tenant?: string; message?: string }, command: Command) => {
      print(
        command,
        await withRuntime(command, ({ marketplace }) => marketplace.subscribe(name, options)),
        describeSubscription,
      );
    });

  market
    .command("withdraw <skill>")
    .description("end a request or a subscription, and with it the install")
    .addOption(tenantOption())
    .action(async (name: string, options: { tenant?: string }, command: Command) => {
      print(
        command,
        await withRuntime(command, ({ marketplace }) => marketplace.withdraw(name, options)),
        describeSubscription,
      );
    });

  market
    .command("subscriptions")
    .description("list requests and subscriptions")
    .option("--tenant <name>", "only this tenant's")
    .option("--publisher <name>", "only those to this publisher")
    .option("--state <state>", "requested, approved, refused or withdrawn")
    .action(
      async (query: { tenant?: string; publisher?: string; state?: SubscriptionState }, command: Command) => {
        const found = await withRuntime(command, ({ marketplace }) =>
          everyPage((page) => marketplace.subscriptions({ ...query, ...page })),
        );
        const rows = found.map(({ name, tenant, state, at, note }) => [name, tenant, state, time(at), note]);
        print(command, found, () =>
          listing(["SKILL", "TENANT", "STATE", "SINCE", "NOTE"], rows, "There are none."),
        );
      },
    );

  const verdicts = [
    ["approve", "grant a tenant's request"],
    ["refuse", "refuse a request, or take access back"],
  ] as const;
  for (const [verdict, description] of verdicts) {
    market
      .command(`${verdict} <skill>`)
      .description(description)
      .requiredOption("--tenant <name>", "the tenant that asked")
      .option("--reason <text>", "for the tenant")
      .action(
        async (name: string, { tenant, reason }: { tenant: string; reason?: string }, command: Command) => {
          const decided = await withRuntime(command, ({ marketplace }) =>
            marketplace[verdict](name, tenant, { reason }),
          );
          print(command, decided, describeSubscription);
        },
      );
  }
}
