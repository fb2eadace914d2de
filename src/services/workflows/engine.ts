import type { AdmittedCall, Callee } from "../../kernel/invoke/call.ts";
import { asTold, type Ending, refusal } from "../../kernel/invoke/ending.ts";
import { recordedInput, resultOf } from "../../kernel/invoke/record.ts";
import type { Pin } from "../../kernel/package/resolved.ts";
import { SkillcellError } from "../../model/errors.ts";
import { fingerprint } from "../../model/json.ts";
import { runsCode } from "../../model/names.ts";
import type { Owner } from "../../model/owner.ts";
import type { Result, ResultFile } from "../../model/result.ts";
import type { Tables } from "../../store/schema.ts";
import type { Vault } from "../../store/vault.ts";
import type { Core } from "../core.ts";
import type { Verdict } from "../endings/endings.ts";
import type { OpenRow } from "../endings/open-writes.ts";
import { Checkpoints } from "./checkpoints.ts";
import type { Gate } from "./code/calls.ts";
import { Script } from "./code/script.ts";
import { Execution } from "./execution.ts";
import type { Orchestration } from "./orchestration.ts";
import { type Driver, Run } from "./run.ts";
import {
  type Entry,
  keptMs,
  leaseMs,
  type RunRequest,
  type RunSummary,
  runStateOf,
  type StoredCallee,
} from "./state.ts";
import { type Caller, callOnce, StepCall } from "./step-call.ts";
import { Waiting } from "./waiting.ts";

/** How long past its lease a run is left to a holder that still lives. */
const heldUpMs = 60_000;

export function storedCallee(target: Callee): StoredCallee {
  return typeof target === "string"
    ? target
    : { operation: target.skill.operation, config: target.skill.config, secrets: target.skill.secrets };
}

/** Starts runs, and goes on with stored ones. The same code serves both databases. */
export class Engine {
  readonly core: Core;
  readonly vault: Vault;
  readonly checkpoints: Checkpoints;
  readonly waiting: Waiting;
  /** JSON: the policy file and workspace that this process was told to use. */
  readonly surroundings: string;
  /** The runs that this process holds a lease on. */
  readonly live = new Map<string, Run>();
  /** The gates of the agents that now wait for a script, by its run. */
  readonly gates = new Map<string, Gate>();
  readonly #busy = new Set<Promise<unknown>>();
  readonly #taking = new Map<string, Promise<unknown>>();
  readonly #heartbeat: NodeJS.Timeout;

  constructor(core: Core) {
    this.core = core;
    const { workspace, policy } = core.surroundings;
    this.surroundings = JSON.stringify({ workspace, policy, rules: policy && this.#rules() });
    this.vault = core.vault;
    this.checkpoints = new Checkpoints(core, this.vault, this.surroundings);
    this.waiting = new Waiting(this);
    this.#heartbeat = setInterval(() => {
      for (const run of this.live.values()) run.changed();
    }, leaseMs / 6).unref();
  }

  /** Work that was begun with a policy file or a workspace of its own is taken up only under the same. */
  fits(surroundings: string): boolean {
    const { workspace, policy, rules } = JSON.parse(surroundings) as Record<string, string | undefined>;
    const own = this.core.surroundings;
    return (
      (!workspace || workspace === own.workspace) &&
      (!policy || policy === own.policy || rules === this.#rules())
    );
  }

  /** Keeps the store open until `work` has ended. */
  track<Value>(work: Promise<Value>): Promise<Value> {
    const ended: Promise<unknown> = work.catch(() => {}).then(() => this.#busy.delete(ended));
    this.#busy.add(ended);
    return work;
  }

  /** For work that nobody waits for. What fails here is found again by a worker. */
  background(work: Promise<unknown>): Promise<unknown> {
    return this.track(work).catch((err: unknown) => this.core.log.warn({ err }, "Background work failed"));
  }

  async idle(): Promise<void> {
    while (this.#busy.size > 0) await Promise.all(this.#busy);
  }

  async close(): Promise<void> {
    await this.idle();
    clearInterval(this.#heartbeat);
    await this.checkpoints.flush();
  }

  /** Runs an admitted call of a workflow: in the run that made it, or else in a new one. */
  async runWorkflow(call: AdmittedCall): Promise<Ending> {
    const { within } = call.options;
    const { openCalls } = this.core;
    const files = call.files ? await this.#storeFiles(call) : [];
    // One that only reads is not worth the write. If its host dies, its run goes on and gives it its ending.
    const open = (): Promise<void> =>
      openCalls.open(call, { stage: "workflow", run_id: within?.runId ?? call.id, due_at: 0 });
    const needsRow = call.clearance !== undefined || openCalls.claimOf(call) !== undefined;
    // Whether a script only reads shows as it goes.
    const later = !needsRow && !within && runsCode(call.plan.skill.package);
    if (needsRow || (call.plan.grant.level !== "read" && !later)) await open();
    if (!(within instanceof StepCall)) return this.track(this.#begin(call, files, later ? open : undefined));
    const { run, workflows } = within.caller;
    const prefix = within.enter(call);
    if (within.key === "" && !run.driver) this.#describe(run, call);
    const finished = await this.#orchestrate(run, call, prefix, workflows, files, within.key).finish();
    const ending = (await this.#goesOnElsewhere(run)) ? ({ status: "pending" } as Ending) : finished;
    // A batch's row has a run to look at only if it waits.
    if (within.key !== "" || (run.driver && ending.status !== "pending")) return ending;
    this.#describe(run, call);
    return { ...ending, meta: { ...ending.meta, runId: run.id } };
  }

  /** Makes, or makes again, the first call of a run that this process holds. */
  async execute(run: Run): Promise<Result> {
    const { input, files, timeoutMs, traceId, parentId } = run.request;
    const caller = { run, frame: run.frame, ceiling: "dangerous", workflows: [], traceId, parentId } as const;
    const { result } = await callOnce(caller, "", { target: run.target, input, files, timeoutMs });
    if (!run.driver || (result.status === "pending" && !run.suspended))
      await this.#conclude(run, result, true);
    else if (result.error && run.stored) await this.waiting.withdraw(run, run.entries);
    return result;
  }

  /** Goes on with a run that waits, or whose holder is gone. Undefined if it is not to be had. */
  resume(id: string): Promise<Result | undefined> {
    return this.track(this.#resume(id));
  }

  /** Builds a run from its rows. */
  async load(row: Tables["runs"], target?: Callee, driver?: Driver): Promise<Run> {
    const { db } = this.core.store;
    const request = this.vault.open<RunRequest>("runs.request", row, row.request as Uint8Array);
    const run = new Run(this.core, this.checkpoints, {
      id: row.id,
      tenant: row.tenant,
      user: row.user_id,
      batchId: row.batch_id,
      request,
      driver,
      target: target ?? (await this.restore(request.target, row.package, row.batch_id)),
    });
    const { restored: _, ...summary } = this.vault.open<RunSummary>("runs.summary", row, row.summary);
    Object.assign(run, { stored: true, createdAt: row.created_at, summary });
    for (const call of await db.selectFrom("run_calls").selectAll().where("run_id", "=", row.id).execute())
      run.entries.set(call.key, {
        ...this.vault.open<Entry>("run_calls.entry", call, call.entry),
        ...(call.result &&
          this.vault.open<Pick<Entry, "result" | "hidden">>("run_calls.result", call, call.result)),
      });
    for (const { hidden } of run.entries.values()) run.hide(hidden);
    return run;
  }

  async restore(target: StoredCallee, bytes: Uint8Array | null, batchId: string | null): Promise<Callee> {
    if (typeof target === "string") return target;
    const { store, direct } = this.core;
    const ofBatch = store.db
      .selectFrom("batches")
      .select("package")
      .where("id", "=", batchId ?? "");
    const found = bytes ?? (await ofBatch.executeTakeFirst())?.package;
    if (found) return direct.restore(found, target.operation, target.config, target.secrets);
    throw new SkillcellError("not_found", "The batch that this run belongs to has expired.", {
      hint: "Run the batch again.",
    });
  }

  /** The result that a run has for its workflow's call now, unless the audit's is the last word. */
  async resultFor({ tenant, user }: Owner, callId: string): Promise<Result | undefined> {
    const query = this.core.store.db
      .selectFrom("runs")
      .select(["id", "tenant", "user_id", "state", "call_id", "skill", "summary", "result", "due_at"])
      .where((eb) => eb.and({ tenant, user_id: user }))
      // A run has the ID of its first call, and `runs retry` makes another.
      .where((eb) => eb("call_id", "=", callId).or(eb("id", "=", callId).and("call_id", "is not", null)));
    let row = await query.executeTakeFirst();
    // Its approval may have lapsed, and without a worker nobody else would look.
    if (row?.state === "waiting" && !this.waiting.detach && (row.due_at ?? 0) <= Date.now()) {
      await this.background(this.waiting.attend(row.id));
      row = await query.executeTakeFirst();
    }
    if (row?.result) return this.vault.open("runs.result", row, row.result);
    if (row?.state !== "running" && row?.state !== "cancelled") return undefined;
    const { version = "" } = this.vault.open<RunSummary>("runs.summary", row, row.summary);
    const meta = { callId: row.call_id ?? callId, skill: row.skill, version, durationMs: 0, runId: row.id };
    return row.state === "running" ? { status: "pending", meta } : { ...refusal(cancelledRun()), meta };
  }

  /** What its run says of a workflow's call that no host has in hand. */
  async verdictOn({ id, run_id, skill, version }: OpenRow): Promise<Verdict | undefined> {
    const runId = run_id ?? id;
    const run = await this.core.store.db
      .selectFrom("runs")
      .select(["id", "tenant", "user_id", "state", "call_id", "result", "expires_at"])
      .where("id", "=", runId)
      .where("expires_at", ">", Date.now())
      .executeTakeFirst();
    if (!run) return undefined;
    const meta = { callId: id, skill, version: version ?? "", durationMs: 0, runId };
    if (run.state === "running" || run.state === "waiting")
      return { result: { status: "pending", meta }, dueAt: run.expires_at };
    if (run.state === "cancelled") return { result: { ...refusal(cancelledRun()), meta } };
    if (run.call_id === id)
      return run.result ? { result: this.vault.open("runs.result", run, run.result) } : undefined;
    return { result: { ...refusal(new SkillcellError("cancelled", "Its run has ended.")), meta } };
  }

  /** Whether this process has lost a run that another will go on with. Its call has then not ended. */
  async #goesOnElsewhere({ id, lost, stored, driver }: Run): Promise<boolean> {
    if (!lost || !stored || driver) return false;
    const run = this.core.store.db.selectFrom("runs").select("state").where("id", "=", id);
    const found = await run.executeTakeFirst().catch(() => ({ state: "running" }));
    return found !== undefined && found.state !== "cancelled";
  }

  async #begin(call: AdmittedCall, files: ResultFile[], open: Run["open"]): Promise<Ending> {
    const { id, tenant, user, input, traceId, parentId } = call;
    const { subject, tokenId, timeoutMs, batch, timeZone, bounds } = call.options;
    const { name, package: pkg } = call.plan.skill;
    const target = typeof call.callee === "string" ? name : call.callee;
    const { generation, key } = call.pin as Pin;
    const request = {
      input,
      files,
      traceId,
      parentId,
      subject,
      tokenId,
      timeoutMs,
      batch,
      session: call.sessionId,
      timeZone,
      bounds,
    };
    const run = new Run(this.core, this.checkpoints, {
      id,
      tenant,
      user,
      target,
      request: { ...request, target: storedCallee(target), pin: { generation, key } },
    });
    const entry: Entry = { callId: id, skill: name, startedAt: call.at, attempts: 1, digest: pkg.digest };
    run.brief = runsCode(pkg);
    run.open = open;
    run.add("", entry);
    const execution = this.#orchestrate(run, call, "", [], files, "");
    run.frame.live.add(call);
    this.#describe(run, call);
    this.live.set(id, run);
    run.changed("");
    const ending = await execution.finish();
    ending.meta = { ...ending.meta, runId: id };
    // The audit has the result for a caller who got it at once. Until it does, the run keeps that of an open call.
    const claim = this.core.openCalls.claimOf(call);
    const waits = ending.status === "pending";
    await this.#conclude(run, resultOf(call, asTold(call, ending)), waits || claim !== undefined).finally(
      () => this.#release(run),
    );
    if (!waits && !run.lost)
      claim?.ties.push((trx) => trx.updateTable("runs").set({ result: null }).where("id", "=", id).execute());
    // A worker may go on with what is stored, so calling again is not safe.
    if (run.lost && run.stored) call.effects = true;
    if (await this.#goesOnElsewhere(run)) return { status: "pending", meta: { runId: id } };
    return waits && run.lost ? { ...refusal(run.lost), meta: { runId: id } } : ending;
  }

  #orchestrate(
    run: Run,
    call: AdmittedCall,
    prefix: string,
    above: Caller["workflows"],
    files: ResultFile[],
    key: string,
  ): Orchestration {
    return runsCode(call.plan.skill.package)
      ? new Script(run, call, prefix, above, { files, key, gate: () => this.gates.get(run.id) })
      : new Execution(run, call, prefix, above, files);
  }

  /** Makes this process the run's holder. */
  async #take(id: string): Promise<Run | undefined> {
    const { store, invoker, presence } = this.core;
    if (this.live.has(id) || invoker.closed) return undefined;
    await presence.announce();
    const now = Date.now();
    // A holder that lives was only held up, as by another process's lock, unless it has let the run go.
    const held = await store.db
      .selectFrom("runs")
      .select("holder")
      .where((eb) => eb.and({ id, state: "running" }))
      .where("result", "is", null)
      .where("holder", "!=", presence.id)
      .where("due_at", ">", now - heldUpMs)
      .executeTakeFirst();
    if (held && (await presence.gone([`${held.holder}`])).length === 0) return undefined;
    const row = await store.db
      .updateTable("runs")
      .set({ state: "running", holder: this.checkpoints.holder, due_at: now + leaseMs, result: null })
      .where("id", "=", id)
      // Its calls expire with it, and must all be there to be read.
      .where("created_at", ">", now - keptMs + 60_000)
      .where((eb) => eb("state", "=", "waiting").or(eb("state", "=", "running").and("due_at", "<=", now)))
      .returningAll()
      .executeTakeFirst();
    if (!row) return undefined;
    const run = await this.load(row);
    this.live.set(id, run);
    return run;
  }

  async #resume(id: string): Promise<Result | undefined> {
    // The store cannot tell two takers of one process apart, and the lease can lapse while the first waits for it.
    while (this.#taking.has(id)) await this.#taking.get(id);
    const taking = this.#take(id).finally(() => this.#taking.delete(id));
    this.#taking.set(
      id,
      taking.catch(() => {}),
    );
    const run = await taking;
    if (!run) return undefined;
    const first = run.entries.get("");
    const callId = first?.digest && first.callId;
    const result = await this.core.deletions
      .watch(
        run,
        (error) => run.lose(error),
        () => this.execute(run),
      )
      .finally(() => this.#release(run));
    if (callId && result.status !== "pending") await this.waiting.wake(callId);
    return result;
  }

  async #conclude(run: Run, result: Result, keep: boolean): Promise<void> {
    const { status, error } = result;
    if (error && !run.lost) await this.waiting.withdraw(run, run.entries, (key) => run.changed(key));
    const byCaller = error?.code === "cancelled" && !error.source;
    run.state =
      status === "pending" && run.suspended ? "running" : byCaller ? "cancelled" : runStateOf(status);
    run.result = keep ? result : undefined;
    run.summary.error = error;
    await this.checkpoints.add(run);
    this.#release(run);
    // Its approval may have been decided before the run was stored as waiting.
    if (run.state === "waiting" && !run.lost) void this.background(this.waiting.attend(run.id));
  }

  #rules(): string {
    return fingerprint(this.core.policy);
  }

  #release(run: Run): void {
    if (this.live.get(run.id) === run) this.live.delete(run.id);
  }

  #describe({ summary }: Run, call: AdmittedCall): void {
    summary.version = call.plan.skill.package.manifest.version;
    summary.traceId = call.traceId ?? call.id;
    if (!summary.script) summary.input ??= recordedInput(call);
  }

  /** Each call has its own temp directory, so files go from step to step through the store. */
  #storeFiles(call: AdmittedCall): Promise<ResultFile[]> {
    return this.core.files.putAll(call, call.files ?? [], call.home.policy.retention.fileMs);
  }
}

export function cancelledRun(): SkillcellError {
  return new SkillcellError("cancelled", "The run was cancelled.", {
    hint: "Steps that had ended are not undone.",
  });
}
