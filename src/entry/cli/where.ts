// Where a command acts: on the server that SKILLCELL_URL names, or else on the local home.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { plainLog } from "../../kernel/invoke/log.ts";
import { invalid } from "../../model/arguments.ts";
import type { Host, RuntimeOptions } from "../../operations/host.ts";
import type { Remote } from "../client/index.ts";
import type { Runtime } from "../library.ts";
import { checkNamedTenant, tenantsIn, tenantsOn } from "./new-tenant.ts";
import { remark } from "./output.ts";

/** Their logs are collected by programs, and stay JSON. */
const services = ["serve", "mcp", "worker"];
/** Flags about the local runtime, which a server would not hear of. */
const localFlags = ["policy", "workspace", "model", "baseUrl", "api", "gate"];

export const tenantOption = (): Option =>
  new Option("--tenant <name>", "the tenant").default(undefined, "default");
export const allTenantsOption = (): Option =>
  new Option("--all-tenants", "for every tenant").conflicts("tenant");
export const userOption = (): Option => new Option("--user <name>", "the user").default(undefined, "local");
export const yesOption = (): Option => new Option("-y, --yes", "agree without being asked");
export const policyOption = (): Option => new Option("--policy <file>", "the operator's policy");
export const workspaceOption = (): Option =>
  new Option("--workspace <dir>", "a workspace for all users of the default tenant");

/**
 * Either variable is enough, even an empty one, as CI makes of a secret that it lacks. A script that lost its server
 * then fails, and does not change the local home.
 */
export function isRemote(): boolean {
  return (process.env.SKILLCELL_URL ?? process.env.SKILLCELL_TOKEN) !== undefined;
}

/** Throws if the user meant a server. `what` begins the message. */
export function checkLocal(what: string): void {
  if (!isRemote()) return;
  throw invalid(
    `${what} cannot act on a server, and SKILLCELL_URL or SKILLCELL_TOKEN is set.`,
    "Nothing was done. Run it on the server's machine, or unset both to act on this machine's home.",
  );
}

export function nameOf(command: Command): string {
  return command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();
}

async function withOpened<Opened extends { close(): Promise<void> }, Value>(
  command: Command,
  open: (options: RuntimeOptions) => Promise<Opened>,
  work: (opened: Opened) => Promise<Value>,
  options: RuntimeOptions | undefined,
): Promise<Value> {
  checkLocal(`\`${nameOf(command)}\``);
  const { policy, workspace } = command.optsWithGlobals<{ policy?: string; workspace?: string }>();
  if (workspace && !existsSync(workspace))
    remark(`The workspace ${resolve(workspace)} does not exist. It is made when a skill first writes there.`);
  const logger = services.includes(command.name()) ? undefined : plainLog(remark);
  const opened = await open({ policy, workspace, logger, spareRunner: false, ...options });
  try {
    return await work(opened);
  } finally {
    await opened.close();
  }
}

/** Opens the local home with the command's --policy and --workspace, and closes it when `work` ends. */
export function withRuntime<Value>(
  command: Command,
  work: (runtime: Runtime) => Promise<Value>,
  options?: RuntimeOptions,
): Promise<Value> {
  return withOpened(
    command,
    async (all) => (await import("../library.ts")).createRuntime(all),
    async (runtime) => {
      await checkNamedTenant(command, tenantsIn((await import("../library.ts")).hostOf(runtime)));
      return work(runtime);
    },
    options,
  );
}

/** The same without the table of operations, which a plain call does not need to load. */
export function withHost<Value>(
  command: Command,
  work: (host: Host) => Promise<Value>,
  options?: RuntimeOptions,
): Promise<Value> {
  return withOpened(
    command,
    async (all) => (await import("../../operations/host.ts")).openHost(all),
    (host) => checkNamedTenant(command, tenantsIn(host)).then(() => work(host)),
    options,
  );
}

/** Gives `work` the server's methods, or else the local home's. */
export async function withMethods<Value>(
  command: Command,
  work: (methods: Remote) => Promise<Value>,
  options?: RuntimeOptions,
): Promise<Value> {
  if (!isRemote()) return withRuntime(command, work, options);
  const { SKILLCELL_URL: url, SKILLCELL_TOKEN: token } = process.env;
  if (!url || !token) {
    const state = (value?: string): string => (value ? "set" : value === "" ? "empty" : "not set");
    throw invalid(
      `SKILLCELL_URL is ${state(url)}, and SKILLCELL_TOKEN is ${state(token)}.`,
      "Give both a value to act on a server, or unset both for this machine's home.",
    );
  }
  for (const option of command.options)
    if (localFlags.includes(option.attributeName()) && command.getOptionValue(option.attributeName()))
      checkLocal(`${option.long}`);
  const remote = (await import("../client/index.ts")).connect({ url, token });
  await checkNamedTenant(command, tenantsOn(remote));
  return work(remote);
}
