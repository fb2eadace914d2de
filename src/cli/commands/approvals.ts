import { type Command, Option } from "commander";
import type { Runtime } from "../../library.ts";
import { everyPage } from "../../model/paging.ts";
import type { ApprovalState, Surroundings } from "../../runtime/held-calls.ts";
import { approve, describeApproval } from "../approval.ts";
import { listing, print, remark, time } from "../output.ts";
import { showConsole } from "../progress.ts";
import { showResult } from "../result.ts";
import { policyOption, withRuntime, workspaceOption } from "../with-runtime.ts";

export function register(program: Command): void {
  const approvals = program
    .command("approvals")
    .description("list, approve and reject calls that wait for a person");

  approvals
    .command("list", { isDefault: true })
    .description("list the calls that wait")
    .option("--tenant <name>", "only this tenant's")
    .addOption(
      new Option("--state <state>")
        .choices(["pending", "running", "done", "rejected", "expired", "all"])
        .default("pending"),
    )
    .action(async (query: { tenant?: string; state: ApprovalState | "all" }, command: Command) => {
      const found = await withRuntime(command, ({ approvals }) =>
        everyPage((page) => approvals.list({ ...query, ...page })),
      );
      const rows = found.map(({ id, skill, tenant, user, state, approvers, needed, createdAt }) => [
        ...[id, skill, tenant, user, state],
        `${approvers.length}/${needed}`,
        time(createdAt),
      ]);
      print(command, found, () =>
        listing(
          ["ID", "SKILL", "TENANT", "USER", "STATE", "APPROVED", "ASKED"],
          rows,
          "There are no such calls.",
        ),
      );
    });

  approvals
    .command("show <id>")
    .description("show a call's exact arguments, and what its skill may do")
    .action(async (id: string, _: object, command: Command) => {
      print(command, await withRuntime(command, ({ approvals }) => approvals.get(id)), describeApproval);
    });

  approvals
    .command("approve <id>")
    .description("approve a call; the last approval runs it once and prints its result")
    .option("--as <name>", "the approver, where the policy asks for two")
    .option("--out <dir>", "save attached files there, overwriting nothing")
    .addOption(policyOption())
    .addOption(workspaceOption())
    .addHelpText(
      "after",
      "\nThe call keeps the --policy and --workspace that it was made with, unless you name others.",
    )
    .action(async (id: string, options: Surroundings & { as?: string; out?: string }, command: Command) => {
      const made = await withRuntime(command, ({ approvals }) => approvals.surroundings(id));
      const { policy = made.policy, workspace = made.workspace, as: name, out } = options;
      const decide = async (runtime: Runtime): Promise<void> => {
        const approval = await runtime.approvals.get(id);
        const { tenant, user } = approval;
        runtime.onCall(showConsole);
        await showResult(command, runtime, await approve(runtime, approval, name), { tenant, user, out });
        const run = approval.runId && (await runtime.runs.get(approval.runId).catch(() => undefined));
        if (run)
          remark(
            `It belongs to a run of ${run.skill}, whose state is now ${run.state}.\n  skillcell runs show ${run.id}`,
          );
      };
      await withRuntime(command, decide, { policy, workspace });
    });

  approvals
    .command("reject <id>")
    .description("refuse a call for good")
    .option("--reason <text>", "what its caller is told")
    .option("--as <name>", "who rejects it")
    .action(async (id: string, { reason, as: user }: { reason?: string; as?: string }, command: Command) => {
      // A run that waited for it goes on here, with the policy and workspace that it began with.
      const made = await withRuntime(command, ({ approvals }) => approvals.surroundings(id));
      const rejected = await withRuntime(
        command,
        async ({ approvals }) => {
          const { tenant } = await approvals.get(id);
          return approvals.reject(id, { reason, actor: user === undefined ? undefined : { tenant, user } });
        },
        made,
      );
      print(command, rejected, ({ skill }) => `Rejected the call of ${skill}.`);
    });
}
