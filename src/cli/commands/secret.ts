import type { Command } from "commander";
import { SkillcellError } from "../../model/errors.ts";
import type { SecretTarget } from "../../runtime/skill-secrets.ts";
import { listing, print, time } from "../output.ts";
import { askHidden } from "../prompt.ts";
import { readText } from "../read.ts";
import { tenantOption, withRuntime } from "../with-runtime.ts";

type Options = Omit<SecretTarget, "name">;

export function register(program: Command): void {
  const secret = program.command("secret").description("manage secrets that a skill can use but never read");
  const named = (verb: string): Command =>
    secret
      .command(`${verb} <name>`)
      .requiredOption("--skill <skill>", "the installed skill that declares it")
      .addOption(tenantOption())
      .option("--user <name>", "this user's own value (default: the tenant's)");

  named("set")
    .description("store a value, read from stdin")
    .addHelpText("after", "\nExample:\n  skillcell secret set API_KEY --skill acme/orders < key.txt")
    .action(async (name: string, options: Options, command: Command) => {
      const value = await (process.stdin.isTTY ? askHidden(`Value of ${name} (hidden): `) : readText("-"));
      const set = await withRuntime(command, ({ secrets }) => secrets.set({ ...options, name, value }));
      print(
        command,
        set,
        ({ skill, origins }) =>
          `Set ${name} for ${skill}. It is sent only to: ${origins.join(", ") || "no address"}`,
      );
    });

  secret
    .command("list")
    .description("list names and origins, never values")
    .option("--skill <skill>", "only this skill's")
    .addOption(tenantOption())
    .action(async (options: Partial<Options>, command: Command) => {
      const found = await withRuntime(command, ({ secrets }) => secrets.list(options));
      const rows = found.map(({ skill, name, user, origins, updatedAt }) => [
        skill,
        name,
        user ?? "(all)",
        origins.join(", "),
        time(updatedAt),
      ]);
      print(command, found, () =>
        listing(["SKILL", "NAME", "USER", "SENT TO", "SET"], rows, "No secret is set."),
      );
    });

  named("remove")
    .description("delete a value")
    .action(async (name: string, options: Options, command: Command) => {
      if (!(await withRuntime(command, ({ secrets }) => secrets.remove({ ...options, name })))) {
        throw new SkillcellError("not_found", `${options.skill} has no such value of ${name}.`, {
          hint: "`skillcell secret list` shows which are set, and for which user.",
        });
      }
      print(command, { name, removed: true }, () => `Removed ${name}.`);
    });

  secret
    .command("webhook")
    .description("print the key that signs the approval webhook's requests")
    .action(async (_: object, command: Command) => {
      const value = await withRuntime(command, async ({ internals }) => internals.webhooks.secret);
      print(command, { secret: value }, () => value);
    });
}
