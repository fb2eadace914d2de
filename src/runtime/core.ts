import { existsSync, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { Audit } from "../audit/audit.ts";
import type { AuditEntry } from "../audit/entry.ts";
import { Broker } from "../capabilities/broker.ts";
import type { CallFiles } from "../capabilities/call-files.ts";
import { Network, type NetworkOptions } from "../capabilities/net/network.ts";
import { type ResolveSecret, Secrets } from "../capabilities/secrets/secrets.ts";
import type { Tools } from "../capabilities/tools.ts";
import { newId } from "../model/ids.ts";
import type { Policy, PolicyInput } from "../model/policy.ts";
import { loadPolicy } from "../policy/load.ts";
import type { InstallCheck } from "../registry/installer.ts";
import { createManagement, type Management } from "../registry/management.ts";
import type { Diagnosis } from "../runners/doctor/diagnose.ts";
import { launchOrAdopt } from "../runners/head-start.ts";
import { type Incident, Pool, type PoolOptions } from "../runners/pool.ts";
import { Validators } from "../schema/validators.ts";
import { openMasterKey } from "../store/master-key.ts";
import { Store } from "../store/store.ts";
import { Vault } from "../store/vault.ts";
import { Approvals } from "./approvals.ts";
import { Breakers } from "./breakers.ts";
import { Calls, type RunResult } from "./calls.ts";
import { DirectSkills } from "./direct.ts";
import { createInvoke, type Invoke } from "./entry.ts";
import type { Surroundings } from "./held-calls.ts";
import { Idempotency } from "./idempotency.ts";
import { Invoker, type InvokerParts } from "./invoke.ts";
import { defaultLog, type Log } from "./log.ts";
import { placeOf } from "./place.ts";
import { Plans } from "./plans.ts";
import { Quotas } from "./quotas.ts";
import { Sessions } from "./sessions.ts";
import { SkillSecrets } from "./skill-secrets.ts";
import { Upkeep } from "./upkeep.ts";
import { snapshot } from "./values.ts";
import { Webhooks } from "./webhook.ts";

export interface RuntimeOptions {
  /** Where state lives. The default is SKILLCELL_HOME, or else ~/.skillcell. */
  home?: string;
  /** The operator's policy: an object or the path of a file. The default is policy.yaml in the home, if it exists. */
  policy?: string | PolicyInput;
  /** The default tenant's workspace. */
  workspace?: string;
  /** A PostgreSQL URL. The default is SKILLCELL_DATABASE_URL, or else SQLite in the home. */
  database?: string;
  /** The default is SKILLCELL_MASTER_KEY, or else master.key in the home. */
  masterKey?: string;
  resolveSecret?: ResolveSecret;
  /** A pino logger. The default writes warnings to stderr; SKILLCELL_LOG sets its level. */
  logger?: Log;
  /** Keep a started runner in reserve, which hides its start from calls. Turn it off for a short-lived process. */
  spareRunner?: boolean;
  /** Adds meaning to search. The default is SKILLCELL_EMBEDDING_MODEL, _URL and _KEY, or else none. */
  embeddings?: { model: string; baseURL?: string; apiKey?: string };
  /** Replaces parts of the outside world, for tests. */
  standIns?: Pick<NetworkOptions, "lookup" | "intercept"> &
    Pick<PoolOptions, "launch" | "memoryReader" | "jail">;
}

/** What the layers above supply, since they cannot be imported from here. */
export interface Extensions {
  runWorkflow: InvokerParts["runWorkflow"];
  checkInstall: InstallCheck;
  runResult: RunResult;
  wakeRuns(callId: string): Promise<void>;
  /** Runs while calls drain, and before the store closes. */
  close(): Promise<void>;
}

/** The runtime without what is built on top of it. */
export interface Core extends Management {
  readonly home: string;
  readonly policy: Policy;
  readonly log: Log;
  /** Resolves to a result for everything that a skill or its caller can cause. */
  invoke: Invoke;
  open: DirectSkills["open"];
  /** Hears the audit record of each call. Returns the function that stops it. */
  onCall(listener: (record: AuditEntry) => void): () => void;
  /** Tries each layer of the sandbox on real runners. It takes about a second. */
  doctor(): Promise<Diagnosis>;
  readonly approvals: Approvals;
  readonly calls: Calls;
  readonly files: CallFiles;
  readonly tools: Tools;
  readonly secrets: SkillSecrets;
  readonly breakers: Breakers;
  readonly quotas: Quotas;
  readonly audit: Audit;
  /** For Skillcell's own entry points; not a stable interface. */
  readonly internals: {
    store: Store;
    pool: Pool;
    network: Network;
    validators: Validators;
    sessions: Sessions;
    invoker: Invoker;
    upkeep: Upkeep;
    webhooks: Webhooks;
    direct: DirectSkills;
    surroundings: Surroundings;
    vault: Vault;
    /** The PostgreSQL URL or SQLite file. */
    database: string;
  };
  /** Refuses new calls, gives running ones `graceMs` (5 s) to finish, cancels the rest and releases everything. */
  close(options?: { graceMs?: number }): Promise<void>;
}

export async function openCore(options: RuntimeOptions, extensions: Extensions): Promise<Core> {
  const { home, database, masterKey: givenKey } = placeOf(options);
  const homePolicy = join(home, "policy.yaml");
  const policySource = options.policy ?? (existsSync(homePolicy) ? homePolicy : undefined);
  const policy = loadPolicy(policySource);
  const log = options.logger ?? defaultLog();
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const store = await Store.open(database);
  const masterKey = await openMasterKey(store, home, givenKey).catch((error: unknown) =>
    store.close().then(() => Promise.reject(error)),
  );

  const vault = new Vault(masterKey);
  const audit = new Audit({ store, masterKey, home });
  const validators = new Validators();
  const { workspace, standIns, spareRunner = true } = options;
  const management = createManagement({
    ...{ store, vault, audit, policy, home, workspace, validators },
    ...extensions,
    stopCalls: (tenant, user) => invoker.stopCalls(tenant, user),
  });
  const { registry } = management;
  const secrets = new Secrets({ store, masterKey, resolveSecret: options.resolveSecret });
  const network = new Network({ ...standIns, secrets });
  const broker = new Broker({
    store,
    home,
    network,
    validators,
    protectedPaths: [
      ...(typeof policySource === "string" ? [policySource] : []),
      ...(store.dialect === "sqlite" ? ["", "-wal", "-shm", "-journal"].map((end) => database + end) : []),
    ].map((path) => resolve(path)),
    onError: (err, { callId }) => log.error({ err, callId }, "A capability failed in the host"),
  });
  const onIncident = (incident: Incident): void => reportIncident(incident, audit, log);
  const onUnjailed = (reason: string): void =>
    log.warn({ reason }, "Skills run without an OS jail. `skillcell doctor` says how to get one.");
  const pool = new Pool({
    launch: launchOrAdopt,
    ...standIns,
    limits: policy.host,
    spare: spareRunner,
    onIncident,
    onUnjailed,
  });
  if (spareRunner) pool.warm();

  const sessions = new Sessions(store);
  const quotas = new Quotas(store.db, async (tenant) => {
    await store.changes.refresh();
    return (await management.tenants.get(tenant)).policy.quotas;
  });
  const breakers = new Breakers(store, audit);
  const direct = new DirectSkills({ ...management, ...extensions, store, validators, masterKey });
  const webhooks = new Webhooks(network, masterKey, log);
  const surroundings = {
    workspace: workspace && resolve(workspace),
    policy: typeof options.policy === "string" ? resolve(options.policy) : undefined,
  };
  const fingerprintKey = masterKey.derive("fingerprints");
  const approvals: Approvals = new Approvals({
    fingerprintKey,
    vault,
    closed: () => invoker.closed,
    surroundings,
    store,
    audit,
    direct,
    log,
    wakeRuns: extensions.wakeRuns,
    files: broker.files,
    invoke: (call, input) => invoker.invoke(call, snapshot(input)),
    announce(approval) {
      if (policy.approvals.webhook)
        webhooks.announce(policy.approvals.webhook, policy.net.allowPrivate, approval);
    },
  });
  const invoker: Invoker = new Invoker({
    ...management,
    ...extensions,
    ...{ store, audit, sessions, quotas, breakers, pool, broker, log },
    plans: new Plans(validators),
    hold: (call) => approvals.hold(call),
  });
  // A call, its fallback, and their waits for a runner.
  const longestMs = policy.limits.timeoutMs * 3 + 60_000;
  const calls = new Calls(store.db, vault, audit, longestMs, extensions.runResult);
  const upkeep = new Upkeep({ store, audit, registry, broker, policy, log, live: invoker.live });

  let closing: Promise<void> | undefined;
  async function close(graceMs: number): Promise<void> {
    await Promise.all([invoker.drain(graceMs), extensions.close(), approvals.flush()]);
    await Promise.all([pool.close(), upkeep.close(), webhooks.close(), sessions.close(), quotas.close()]);
    await Promise.all([network.close(), broker.close(), audit.close()]);
    validators.close();
    await store.close();
  }

  return {
    ...management,
    ...{ home, policy, log, approvals, calls, breakers, quotas, audit },
    invoke: createInvoke(
      invoker,
      new Idempotency(store.db, { calls, audit, vault, longestMs, fingerprintKey }),
      registry,
    ),
    open: (source, openOptions) => direct.open(source, openOptions),
    onCall(listener) {
      invoker.observers.add(listener);
      return () => invoker.observers.delete(listener);
    },
    async doctor() {
      const { diagnose } = await import("../runners/doctor/diagnose.ts");
      return diagnose([home, ...(workspace ? [resolve(workspace)] : [])], standIns);
    },
    files: broker.files,
    tools: broker.tools,
    secrets: new SkillSecrets(secrets, registry, audit),
    internals: {
      store,
      pool,
      network,
      validators,
      sessions,
      invoker,
      upkeep,
      webhooks,
      direct,
      database,
      surroundings,
      vault,
    },
    close({ graceMs = 5000 } = {}) {
      closing ??= close(graceMs);
      return closing;
    },
  };
}

function reportIncident({ tenant, death, skill, callIds }: Incident, audit: Audit, log: Log): void {
  const details = { skill, callIds, detail: "detail" in death ? death.detail : undefined };
  // The calls' own results already tell of a skill that met its limits.
  log["detail" in death ? "warn" : "info"]({ tenant, cause: death.cause, ...details }, "A runner ended");
  audit
    .append({
      kind: "runner",
      id: newId(),
      at: Date.now(),
      tenant,
      user: "(host)",
      name: death.cause,
      details,
    })
    .catch((err: unknown) => log.error({ err }, "A runner's end could not be recorded"));
}
