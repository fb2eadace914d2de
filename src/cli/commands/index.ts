import type { Command } from "commander";

interface CommandGroup {
  names: string[];
  load(): Promise<{ register(program: Command): void }>;
}

export const commandGroups: CommandGroup[] = [
  // Running and writing skills
  { names: ["run"], load: () => import("./run.ts") },
  { names: ["approvals"], load: () => import("./approvals.ts") },
  { names: ["calls", "files", "feedback"], load: () => import("./calls.ts") },
  { names: ["list", "show"], load: () => import("./list.ts") },
  { names: ["init"], load: () => import("./init.ts") },
  { names: ["dev"], load: () => import("./dev.ts") },
  { names: ["test"], load: () => import("./test.ts") },
  { names: ["lint"], load: () => import("./lint.ts") },
  { names: ["inspect"], load: () => import("./inspect.ts") },
  // Packages and the registry
  { names: ["keygen", "pack", "verify"], load: () => import("./packages.ts") },
  { names: ["trust"], load: () => import("./trust.ts") },
  { names: ["install", "configure", "uninstall"], load: () => import("./install.ts") },
  { names: ["publish", "deprecate", "revoke"], load: () => import("./publish.ts") },
  {
    names: ["canary", "promote", "rollback", "unavailable", "available"],
    load: () => import("./rollout.ts"),
  },
  { names: ["market"], load: () => import("./market.ts") },
  { names: ["secret"], load: () => import("./secret.ts") },

  // Hosting
  { names: ["doctor"], load: () => import("./doctor.ts") },
  { names: ["serve"], load: () => import("./serve.ts") },
  { names: ["mcp"], load: () => import("./mcp.ts") },
  { names: ["token"], load: () => import("./token.ts") },
  { names: ["tenant", "user"], load: () => import("./tenant.ts") },
  { names: ["breaker"], load: () => import("./breaker.ts") },
  { names: ["stats"], load: () => import("./stats.ts") },
  { names: ["backup", "restore", "move"], load: () => import("./backup.ts") },
  { names: ["audit"], load: () => import("./audit.ts") },

  // The agent
  { names: ["search"], load: () => import("./search.ts") },
  { names: ["chat"], load: () => import("./chat.ts") },
  { names: ["conversations"], load: () => import("./conversations.ts") },
  { names: ["eval"], load: () => import("./eval.ts") },

  // Workflows and batches
  { names: ["batch", "batches"], load: () => import("./batch.ts") },
  { names: ["workflow", "runs"], load: () => import("./runs.ts") },
  { names: ["schedule"], load: () => import("./schedule.ts") },
  { names: ["worker"], load: () => import("./worker.ts") },
];
