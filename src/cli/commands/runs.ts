import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import { defaultTenant } from "../../model/owner.ts";
import { findWorkflowFile, readWorkflowFile } from "../../package/workflow.ts";
import type { RunDetails } from "../../workflows/run-view.ts";
import { type RunState, runStates } from "../../workflows/state.ts";
import { describeError } from "../failure.ts";
import { listing, print, table, time } from "../output.ts";
import { wholeNumber } from "../values.ts";
import { policyOption, tenantOption, withRuntime, workspaceOption } from "../with-runtime.ts";

function describeRun(run: RunDetails): string {
  const rows = run.steps.map(({ name, skill, state, durationMs, callId, callCount, forEach }) => [
    ...[name, skill, state, durationMs === undefined ? "" : `${durationMs} ms`],
    run.edges.flatMap(({ from, to }) => (to === name ? from : [])).join(", "),
    forEach ? `${callCount} calls` : callId,
  ]);
  const waiting = run.steps.filter(({ state, approvalId }) => state === "waiting" && approvalId);
  return [
    `${run.skill} ${run.version ?? ""}: ${run.state}. Started by ${run.user} at ${time(run.createdAt)}.`,
    table(["STEP", "SKILL", "STATE", "TIME", "AFTER", "CALL"], rows),
    ...(run.error ? [describeError(run.error)] : []),
    ...waiting.map(({ name, approvalId }) => `${name} waits for: skillcell approvals approve ${approvalId}`),
  ].join("\n");
}

export function register(program: Command): void {
  program
    .command("workflow")
    .description("look at a workflow")
    .command("graph")
    .description("print its steps as a Mermaid chart")
    .argument("<workflow>", "a workflow file, its folder, a .skill file, or an installed name")
    .addOption(tenantOption())
    .action(async (written: string, { tenant }: { tenant?: string }, command: Command) => {
      const file = findWorkflowFile(written);
      // A file can be drawn before its skills are installed.
      const graph = file
        ? (await import("../../workflows/describe.ts")).drawWorkflow(readWorkflowFile(file))
        : await withRuntime(command, async (runtime) => {
            const isPackage = written.endsWith(".skill") && existsSync(written);
            return runtime.workflows.graph(isPackage ? await runtime.open(written, { tenant }) : written, {
              tenant,
            });
          });
      print(command, graph, ({ mermaid }) => mermaid);
    });

  const runs = program
    .command("runs")
    .description("list, inspect, cancel and retry runs of workflows and schedules");
  runs
    .command("list", { isDefault: true })
    .description("list the newest runs")
    .addOption(new Option("--state <state>", "only those in this state").choices(runStates))
    .option("--skill <name>", "only those of this workflow, by its full name")
    .option("--limit <n>", "how many", wholeNumber, 50)
    .addOption(tenantOption())
    .action(async (query: { tenant?: string; state?: RunState }, command: Command) => {
      const { tenant = defaultTenant } = query;
      const { items } = await withRuntime(command, (runtime) => runtime.runs.list({ ...query, tenant }));
      const rows = items.map((run) => [
        run.id,
        run.skill,
        run.state,
        run.user,
        time(run.createdAt),
        run.error?.code,
      ]);
      print(command, items, () =>
        listing(["ID", "SKILL", "STATE", "USER", "STARTED", "ERROR"], rows, "There are no runs."),
      );
    });
  runs
    .command("show <id>")
    .description("show each step's state, time and call")
    .action(async (id: string, _, command: Command) => {
      print(command, await withRuntime(command, (runtime) => runtime.runs.get(id)), describeRun);
    });
  runs
    .command("cancel <id>")
    .description("stop a run, and take back its requests for approval")
    .action(async (id: string, _, command: Command) => {
      print(command, await withRuntime(command, (runtime) => runtime.runs.cancel(id)), describeRun);
    });
  runs
    .command("retry <id>")
    .description("go on with a run that failed or whose process died; finished steps are not run again")
    .option("--force", "also repeat a step that may have had its side effect")
    .addOption(policyOption())
    .addOption(workspaceOption())
    .action(
      async (
        id: string,
        options: { force?: boolean; policy?: string; workspace?: string },
        command: Command,
      ) => {
        const made = await withRuntime(command, (runtime) => runtime.runs.surroundings(id));
        const { force, policy = made.policy, workspace = made.workspace } = options;
        const run = await withRuntime(command, (runtime) => runtime.runs.retry(id, { force }), {
          policy,
          workspace,
        });
        if (run.state !== "succeeded") process.exitCode = 1;
        print(command, run, describeRun);
      },
    );
}
