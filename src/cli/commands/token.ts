import { type Command, Option } from "commander";
import { defaultTenant } from "../../model/owner.ts";
import { everyPage } from "../../model/paging.ts";
import { roles, type TokenInfo, type TokenOptions } from "../../registry/tokens.ts";
import { listing, print, remark, time } from "../output.ts";
import { lifetime } from "../values.ts";
import { tenantOption, withRuntime } from "../with-runtime.ts";

function rightsOf(token: TokenInfo): string {
  const held = (["operator", "backend", "dangerous"] as const).filter((right) => token[right]);
  return [token.publisher ? `publisher of ${token.publisher}` : token.role, ...held].join(", ");
}

export function register(program: Command): void {
  const token = program.command("token").description("manage bearer tokens for the server");

  token
    .command("create")
    .description("make a token, which is shown only this once")
    .addOption(new Option("--role <role>").choices(roles).makeOptionMandatory())
    .addOption(tenantOption())
    .option("--subject <user>", "the user that it stands for (default: its own ID)")
    .option("--backend", "it may name the user that it acts for")
    .option("--dangerous", "dangerous skills are listed to its model")
    .option("--publisher <name>", "a publisher's namespace (default: the tenant's name)")
    .option("--operator", "an admin of the whole instance (default for the default tenant's admins)")
    .option("--no-operator", "an admin of its own tenant only")
    .option("--expires <time>", "such as 12h or 1y, or never (default: 90d)", lifetime)
    .option("--label <text>", "what it is for")
    .action(
      async ({ expires, ...options }: TokenOptions & { expires?: number | "never" }, command: Command) => {
        const {
          role,
          tenant = defaultTenant,
          operator = role === "admin" && tenant === defaultTenant,
        } = options;
        const expiresMs = expires === "never" ? null : expires;
        const made = await withRuntime(command, ({ tokens }) =>
          tokens.create({ ...options, operator, expiresMs }),
        );
        print(command, made, () => made.token);
        if (!command.optsWithGlobals().json) {
          remark(
            `Token ${made.id} of tenant ${tenant} (${rightsOf(made)}) expires: ${time(made.expiresAt)}. It is not shown again.`,
          );
        }
        if (operator && options.operator === undefined) {
          remark(
            "As an admin of the default tenant it has the operator right, over every tenant. --no-operator leaves that out.",
          );
        }
      },
    );

  token
    .command("list")
    .description("list the tokens, without their values")
    .option("--tenant <name>", "only this tenant's")
    .action(async ({ tenant }: { tenant?: string }, command: Command) => {
      const found = await withRuntime(command, ({ tokens }) =>
        everyPage((page) => tokens.list({ tenant, ...page })),
      );
      const rows = found.map((info) => [
        ...[info.id, info.tenant, info.user === info.id ? "(its ID)" : info.user, rightsOf(info)],
        info.revokedAt === null ? time(info.expiresAt) : "revoked",
        info.label,
      ]);
      print(command, found, () =>
        listing(["ID", "TENANT", "SUBJECT", "RIGHTS", "EXPIRES", "LABEL"], rows, "There are no tokens."),
      );
    });

  token
    .command("revoke <id>")
    .description("stop a token at once, by its ID or by the token itself")
    .action(async (given: string, _: object, command: Command) => {
      // Whoever finds a leaked token has its value, and no list shows which ID that is.
      const revoked = await withRuntime(command, async ({ tokens }) =>
        tokens.revoke(given.startsWith("skc_") ? (await tokens.authenticate(given)).id : given),
      );
      print(command, revoked, ({ id, tenant }) => `Revoked token ${id} of tenant ${tenant}.`);
    });
}
