import { existsSync, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import type { AuditEntry } from "../kernel/audit/entry.ts";
import { Broker } from "../kernel/capabilities/broker.ts";
import { Network, type NetworkOptions } from "../kernel/capabilities/net/network.ts";
import { type ResolveSecret, Secrets } from "../kernel/capabilities/secrets/secrets.ts";
import { Invoker, type InvokerParts } from "../kernel/invoke/invoke.ts";
import { defaultLog, type Log, tell } from "../kernel/invoke/log.ts";
import { Plans } from "../kernel/invoke/plans.ts";
import { Sessions } from "../kernel/invoke/sessions.ts";
import { snapshot } from "../kernel/invoke/snapshot.ts";
import { loadPolicy } from "../kernel/policy/load.ts";
import { Tenants } from "../kernel/policy/tenants.ts";
import { type Incident, Pool, type PoolOptions } from "../kernel/runners/pool.ts";
import { Validators } from "../kernel/schema/validators.ts";
import { newId } from "../model/ids.ts";
import { callableName } from "../model/names.ts";
import type { PolicyInput } from "../model/policy.ts";
import { openMasterKey } from "../store/master-key.ts";
import { reservePathOf } from "../store/space.ts";
import { Store } from "../store/store.ts";
import { Vault } from "../store/vault.ts";
import { Approvals } from "./approvals/approvals.ts";
import type { Surroundings } from "./approvals/held-calls.ts";
import { Webhooks } from "./approvals/webhook.ts";
import { Audit } from "./audit/audit.ts";
import { Calls, type RunResult } from "./calls/calls.ts";
import { createInvoke, type Describe } from "./calls/entry.ts";
import { Idempotency } from "./calls/idempotency.ts";
import { awsSigningOf } from "./connections/aws.ts";
import type { Connections } from "./connections/connections.ts";
import type { Diagnosis } from "./doctor/diagnose.ts";
import { Endings, type Verdict } from "./endings/endings.ts";
import { makeRunsDue, OpenCalls } from "./endings/open-calls.ts";
import type { OpenRow } from "./endings/open-writes.ts";
import { presenceFolderOf, presenceIn } from "./endings/presence.ts";
import { awaitRotation } from "./endings/rotation-gate.ts";
import { Health } from "./health.ts";
import { Breakers } from "./limits/breakers.ts";
import { Quotas } from "./limits/quotas.ts";
import { rationingBy } from "./limits/rationing.ts";
import { type PlaceOptions, placeOf } from "./place.ts";
import { catalogueReader, readInstalled } from "./registry/catalogue.ts";
import { DirectSkills } from "./registry/direct.ts";
import { installedName } from "./registry/lookup.ts";
import type { RegistryParts } from "./registry/parts.ts";
import { Quality } from "./registry/quality.ts";
import { Resolver } from "./registry/resolver.ts";
import { StoredPackages } from "./registry/stored-package.ts";
import type { Supplier } from "./scripts/supplier.ts";
import { Deletions } from "./tenants/deletions.ts";
import { Tokens } from "./tokens/tokens.ts";
import { Upkeep } from "./upkeep.ts";

export interface CoreOptions extends PlaceOptions {
  /** The operator's policy: an object or the path of a file. The default is policy.yaml in the home, if it exists. */
  policy?: string | PolicyInput;
  /** The default tenant's workspace. */
  workspace?: string;
  resolveSecret?: ResolveSecret;
  /** A pino logger. The default writes warnings to stderr; SKILLCELL_LOG sets its level. */
  logger?: Log;
  /** Keep a started runner in reserve, which hides its start from calls. Turn it off for a short-lived process. */
  spareRunner?: boolean;
  /** Adds meaning to search. The default is SKILLCELL_EMBEDDING_MODEL, _URL and _KEY, or else none. */
  embeddings?: "local" | { model: string; baseURL?: string; apiKey?: string };
  /** Replaces parts of the outside world, for tests. */
  standIns?: Pick<NetworkOptions, "lookup" | "intercept"> &
    Pick<PoolOptions, "launch" | "memoryReader" | "jail" | "machine">;
}

/** What the layers above supply, since they cannot be imported from here. */
export interface Extensions {
  runWorkflow: InvokerParts["runWorkflow"];
  checkInstall: RegistryParts["checkInstall"];
  runResult: RunResult;
  /** What its run says of a workflow's call that no host has in hand. */
  runVerdict(row: OpenRow): Promise<Verdict | undefined>;
  wakeRuns(callId: string): Promise<void>;
  /** Goes on with a run if its host is gone. */
  attendRun(runId: string): Promise<void>;
  /** Runs while calls drain, and before the store closes. */
  close(): Promise<void>;
}

/** The parts of one host, wired together. Workflows, search, the agent and the operations are built on them. */
export type Core = Awaited<ReturnType<typeof openCore>>;

export async function openCore(options: CoreOptions, extensions: Extensions) {
  const { home, database, masterKey: givenKey } = placeOf(options);
  const homePolicy = join(home, "policy.yaml");
  const policySource = options.policy ?? (existsSync(homePolicy) ? homePolicy : undefined);
  const policy = loadPolicy(policySource);
  const log = options.logger ?? defaultLog();
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const store = await Store.open(database, (db) => openMasterKey({ db }, home, givenKey));
  const presence = presenceIn(store);
  const masterKey = await awaitRotation(store, presence, log)
    .then(() => openMasterKey(store, home, givenKey))
    .catch(async (error: unknown) => {
      await presence.close();
      await store.close();
      throw error;
    });

  const vault = new Vault(masterKey);
  const audit = new Audit({ store, masterKey, home });
  const validators = new Validators();
  const { workspace, standIns, spareRunner = true } = options;
  const tenants = new Tenants({ store, policy, home, workspace });
  const packages = new StoredPackages(store.db);
  const resolver = new Resolver(store, vault, packages);
  const secrets = new Secrets({ store, masterKey, resolveSecret: options.resolveSecret });
  let connecting: Promise<Connections> | undefined;
  const connections = (): Promise<Connections> => {
    connecting ??= import("./connections/connections.ts").then(
      ({ Connections }) => new Connections({ store, vault, audit, tenants, network, log, serverUrls }),
    );
    return connecting;
  };
  /** Of the servers that this process runs. */
  const serverUrls = new Set<string>();
  const network: Network = new Network({
    ...standIns,
    secrets,
    signIns: {
      held: async (scope) => (await connections()).held(scope),
      accessToken: async (...asked) => (await connections()).accessToken(...asked),
      signingOf: awsSigningOf,
    },
    proxyChecksAddresses: policy.host.proxyChecksAddresses,
  });
  const broker = new Broker({
    store,
    vault,
    home,
    network,
    validators,
    protectedPaths: [
      ...(typeof policySource === "string" ? [policySource] : []),
      ...(store.dialect === "sqlite" ? ["", "-wal", "-shm", "-journal"].map((end) => database + end) : []),
      ...(store.dialect === "sqlite" ? [presenceFolderOf(database), reservePathOf(database)] : []),
    ].map((path) => resolve(path)),
    onError: (err, { callId }) => log.error({ err, callId }, "A capability failed in the host"),
  });
  const onIncident = (incident: Incident): void => reportIncident(incident, audit, log);
  const onUnjailed = (reason: string): void =>
    log.warn({ reason }, "Skills run without an OS jail. `skillcell doctor` says how to get one.");
  const pool = new Pool({
    ...standIns,
    limits: policy.host,
    spare: spareRunner,
    onIncident,
    onUnjailed,
    onNoSnapshot: (skill, reason) =>
      log.info({ skill, reason }, "A skill's top level runs in each new context"),
  });
  if (spareRunner) pool.warm();

  let supplier: Promise<Supplier> | undefined;
  const scripts = (): Promise<Supplier> => {
    supplier ??= import("./scripts/supplier.ts").then(
      ({ Supplier }) => new Supplier(home, policy.scripts.environment),
    );
    return supplier;
  };

  const quotas = new Quotas(store);
  const sessions = new Sessions(store, quotas);
  const breakers = new Breakers(store);
  const direct = new DirectSkills({ store, validators, masterKey, checkInstall: extensions.checkInstall });
  const webhooks = new Webhooks(network, masterKey, log);
  const surroundings: Surroundings = {
    workspace: workspace && resolve(workspace),
    policy: typeof options.policy === "string" ? resolve(options.policy) : undefined,
  };
  const fingerprintKey = masterKey.derive("fingerprints");
  const health = new Health(store, log);
  const live = () => invoker.live.values();
  const openCalls: OpenCalls = new OpenCalls({
    store,
    audit,
    presence,
    health,
    told: (callId, owner) => calls.told(callId, owner),
  });
  const endings: Endings = new Endings({
    store,
    audit,
    presence,
    openCalls,
    live,
    verdictOn: (row) => (row.stage === "workflow" ? extensions.runVerdict(row) : approvals.verdictOn(row.id)),
    told: ({ id, tenant, user_id }) => calls.told(id, { tenant, user: user_id }).catch(() => undefined),
    async along(trx, { id, tenant, user_id, key }, result) {
      if (key !== null) await idempotency.keep(trx, { tenant, user_id, name: key }, id, result);
      await approvals.close(trx, id, result);
      if (result.status !== "pending") await makeRunsDue(trx, id);
    },
    ended(entry) {
      for (const observer of invoker.observers) tell(log, observer, entry);
    },
  });
  const approvals: Approvals = new Approvals({
    audit,
    openCalls,
    endings,
    fingerprintKey,
    vault,
    closed: () => invoker.closed,
    surroundings,
    store,
    tenants,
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
  const plans = new Plans(validators);
  const invoker: Invoker = new Invoker({
    store,
    records: openCalls,
    resolver,
    tenants,
    sessions,
    rationing: rationingBy(quotas, breakers, log),
    pool,
    broker,
    log,
    runWorkflow: extensions.runWorkflow,
    supply: async (pkg) => (await scripts()).supply(pkg),
    plans,
    hold: (call) => approvals.hold(call),
  });
  const calls: Calls = new Calls({
    db: store.db,
    vault,
    audit,
    endings,
    live,
    runResult: extensions.runResult,
  });
  const upkeep = new Upkeep({ store, audit, broker, policy, log, endings, health, live: invoker.live });

  const deletions = new Deletions({ store, audit, tenants, log, endings, calls: invoker.live });
  const idempotency: Idempotency = new Idempotency(store.db, {
    calls,
    audit,
    vault,
    openCalls,
    fingerprintKey,
    settle: (callId) => endings.settle(callId),
    deletions,
    attend: extensions.attendRun,
    closed: () => invoker.closed,
  });
  const describe: Describe = async (tenant, written, operation) => {
    const name = await installedName(store.db, tenant, written);
    const [installed] = await readInstalled({ store, vault }, tenant, name);
    return {
      name,
      schema: installed?.entries.find((each) => each.name === callableName(name, operation))?.operation.input,
    };
  };

  let closing: Promise<void> | undefined;
  async function close(graceMs: number): Promise<void> {
    await Promise.all([invoker.drain(graceMs), extensions.close(), approvals.flush()]);
    await Promise.all([
      pool.close(),
      supplier?.then((opened) => opened.close()),
      upkeep.close(),
      webhooks.close(),
      sessions.close(),
      quotas.close(),
      deletions.idle(),
      connecting?.then((opened) => opened.close()),
    ]);
    await openCalls.catchUp().catch(() => {});
    await openCalls.writes.flush();
    await Promise.all([network.close(), broker.close(), audit.close(), presence.close()]);
    validators.close();
    await store.close();
  }

  return {
    home,
    policy,
    surroundings,
    scripts,
    broker,
    ownKey: (): Buffer => masterKey.derive("own skills"),
    addingKey: (): Buffer => masterKey.derive("added skills"),
    log,
    store,
    vault,
    fingerprintKey,
    audit,
    validators,
    tenants,
    packages,
    resolver,
    secrets,
    connections,
    serverUrls,
    network,
    pool,
    sessions,
    quotas,
    breakers,
    direct,
    webhooks,
    approvals,
    invoker,
    plans,
    calls,
    openCalls,
    endings,
    presence,
    health,
    upkeep,
    deletions,
    files: broker.files,
    tools: broker.tools,
    tokens: new Tokens(store),
    quality: new Quality(store.db, audit),
    catalogue: catalogueReader({ store, vault }),
    checkInstall: extensions.checkInstall,
    invoke: createInvoke(invoker, idempotency, describe, log),
    onCall(listener: (record: AuditEntry) => void): () => void {
      invoker.observers.add(listener);
      return () => invoker.observers.delete(listener);
    },
    async doctor(): Promise<Diagnosis> {
      const { diagnose } = await import("./doctor/diagnose.ts");
      const { growthOf } = await import("./doctor/growth.ts");
      const layers = await diagnose([home, ...(workspace ? [resolve(workspace)] : [])], standIns);
      const { scriptAdvice } = await import("./doctor/obstacles.ts");
      const advice = await scriptAdvice({ tenants, pool, scripts, store, vault, packages });
      return { ...layers, scripts: advice, store: await growthOf(store, audit, policy.retention.auditDays) };
    },
    close({ graceMs = 5000 } = {}): Promise<void> {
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
