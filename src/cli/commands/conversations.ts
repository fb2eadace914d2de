import type { Command } from "commander";
import { everyPage } from "../../model/paging.ts";
import { listing, print, time } from "../output.ts";
import { tenantOption, userOption, withRuntime } from "../with-runtime.ts";

export function register(program: Command): void {
  const conversations = program.command("conversations").description("list, show and delete stored chats");
  const owned = (name: string, isDefault = false): Command =>
    conversations.command(name, { isDefault }).addOption(tenantOption()).addOption(userOption());
  owned("list", true)
    .description("list a user's conversations")
    .action(async (owner: object, command: Command) => {
      const all = await withRuntime(command, ({ agent }) =>
        everyPage((paging) => agent.conversations.list({ ...owner, ...paging })),
      );
      const rows = all.map(({ id, updatedAt, title }) => [id, time(updatedAt), title]);
      print(command, all, () => listing(["ID", "UPDATED", "TITLE"], rows, "There are no conversations."));
    });
  owned("show <id>")
    .description("print what was said")
    .action(async (id: string, owner: object, command: Command) => {
      const found = await withRuntime(command, ({ agent }) => agent.conversations.get(id, owner));
      print(command, found, ({ messages }) =>
        messages.map(({ role, text }) => `${role}: ${text.replaceAll("\n", "\n  ")}`).join("\n"),
      );
    });
  owned("delete <id>")
    .description("delete a conversation; its audit records stay")
    .action(async (id: string, owner: object, command: Command) => {
      await withRuntime(command, ({ agent }) => agent.conversations.delete(id, owner));
      print(command, { deleted: id }, () => `Deleted ${id}.`);
    });
}
