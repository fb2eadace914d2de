import type { Command } from "commander";
import { stringify } from "yaml";
import type { Runtime } from "../../library.ts";
import { SkillcellError } from "../../model/errors.ts";
import { defaultTenant } from "../../model/owner.ts";
import { everyPage } from "../../model/paging.ts";
import { parsePolicyLayer } from "../../policy/load.ts";
import type { Deletion, TenantInfo } from "../../registry/tenants.ts";
import { bullets } from "../consent.ts";
import { indented, listing, print, time } from "../output.ts";
import { confirmLoss } from "../prompt.ts";
import { readText } from "../read.ts";
import { tenantOption, withRuntime, yesOption } from "../with-runtime.ts";

const allTenants = ({ tenants }: Runtime): Promise<TenantInfo[]> => everyPage((page) => tenants.list(page));

/** Asking the library about a misspelt name would bring that tenant into being. */
async function existing(runtime: Runtime, name: string): Promise<TenantInfo> {
  const found = (await allTenants(runtime)).find((tenant) => tenant.name === name);
  if (found || name === defaultTenant) return found ?? runtime.tenants.show(name);
  throw new SkillcellError("not_found", `There is no tenant ${name}.`, {
    hint: "`skillcell tenant list` shows them.",
  });
}

function describePolicy({ name, policy, ignored }: TenantInfo): string {
  if (!policy) return `Tenant ${name} has the operator's policy.`;
  return [
    `Tenant ${name} narrows the operator's policy with:`,
    indented(stringify(policy).trimEnd(), "  "),
    ...bullets("These have no effect where they go beyond the operator's policy:", ignored),
  ].join("\n");
}

function describeDeletion(what: string, { deleted, auditRecordsErased }: Deletion): string {
  const rows = Object.values(deleted).reduce((sum, count) => sum + count, 0);
  if (rows + auditRecordsErased === 0) return `Nothing is stored for ${what}.`;
  return `Deleted ${what}: ${rows} rows, and the content of ${auditRecordsErased} audit records.`;
}

async function readLayer(path: string): Promise<TenantInfo["policy"]> {
  const text = await readText(path);
  if (text.trim() !== "") return parsePolicyLayer(text, path);
  throw new SkillcellError("invalid_policy", `The policy file ${path} is empty.`, {
    hint: "To lift the tenant's restrictions, use --clear.",
  });
}

export function register(program: Command): void {
  const tenant = program.command("tenant").description("list, narrow and delete tenants");

  tenant
    .command("list")
    .description("list the tenants")
    .action(async (_: object, command: Command) => {
      const found = await withRuntime(command, allTenants);
      const rows = found.map(({ name, policy, createdAt }) => [
        name,
        policy ? "narrowed" : "operator's",
        time(createdAt),
      ]);
      print(command, found, () => listing(["NAME", "POLICY", "SINCE"], rows, "No tenant has been used yet."));
    });

  tenant
    .command("show <name>")
    .description("show a tenant's policy, workspace and skills")
    .action(async (name: string, _: object, command: Command) => {
      const shown = await withRuntime(command, async (runtime) => ({
        ...(await existing(runtime, name)),
        workspace: (await runtime.tenants.get(name)).workspace,
        skills: (await runtime.list({ tenant: name })).map((skill) => skill.name),
      }));
      print(
        command,
        shown,
        ({ workspace, skills }) =>
          `${describePolicy(shown)}\nWorkspace: ${workspace}\nSkills: ${skills.join(", ") || "none"}`,
      );
    });

  tenant
    .command("policy <name> [file]")
    .description("show or replace a tenant's policy, which can only narrow the operator's")
    .option("--clear", "remove it")
    .action(
      async (name: string, path: string | undefined, { clear }: { clear?: boolean }, command: Command) => {
        if (clear && path !== undefined) command.error("error: give either a file or --clear");
        const layer = path === undefined ? null : await readLayer(path);
        const info = await withRuntime(command, (runtime) =>
          layer || clear ? runtime.tenants.setPolicy(name, layer) : existing(runtime, name),
        );
        print(command, info, describePolicy);
      },
    );

  tenant
    .command("delete <name>")
    .description("delete a tenant with all its data")
    .addOption(yesOption())
    .action(async (name: string, { yes }: { yes?: boolean }, command: Command) => {
      const deletion = await withRuntime(command, async (runtime) => {
        await existing(runtime, name);
        await confirmLoss(
          `This deletes the skills, secrets, tokens, data and workspace of tenant ${name} for good.`,
          yes,
        );
        return runtime.tenants.delete(name);
      });
      print(command, deletion, () => describeDeletion(`tenant ${name}`, deletion));
    });

  program
    .command("user")
    .description("delete a user's data")
    .command("delete <name>")
    .description("delete a user's sessions, data, files, secrets and tokens")
    .addOption(tenantOption())
    .addOption(yesOption())
    .action(
      async (
        user: string,
        { tenant = defaultTenant, yes }: { tenant?: string; yes?: boolean },
        command: Command,
      ) => {
        const whom = `user ${user} of tenant ${tenant}`;
        await confirmLoss(
          `This deletes the sessions, data, files, secrets and tokens of ${whom} for good.`,
          yes,
        );
        const deletion = await withRuntime(command, ({ tenants }) => tenants.deleteUser(tenant, user));
        print(command, deletion, () => describeDeletion(whom, deletion));
      },
    );
}
