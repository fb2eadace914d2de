import { type AuditEntry, unknownSkill } from "../../kernel/audit/entry.ts";
import type { AdmittedCall, Call } from "../../kernel/invoke/call.ts";
import type { Records } from "../../kernel/invoke/features.ts";
import { entryOf, replayEntryOf } from "../../kernel/invoke/record.ts";
import { SkillcellError } from "../../model/errors.ts";
import { randomHex } from "../../model/ids.ts";
import type { Owner } from "../../model/owner.ts";
import type { Result } from "../../model/result.ts";
import type { Db } from "../../store/schema.ts";
import type { Store } from "../../store/store.ts";
import type { Audit } from "../audit/audit.ts";
import type { Health } from "../health.ts";
import { type OpenRow, type OpenWrite, OpenWrites } from "./open-writes.ts";
import type { Presence } from "./presence.ts";

/** A host's hold on the row of one call. */
export interface Claim {
  row: OpenRow;
  /** What is stored with the call's result, or not at all. Each may be run twice. */
  readonly ties: ((trx: Db, result: Result) => Promise<unknown>)[];
  /** Whether this result leaves the call waiting as it was before, with no record. */
  isUnused?(result: Result): boolean;
  marked?: Promise<void>;
  /** Its call has a result, and needs no release. */
  ended?: true;
}

export interface OpenCallsParts {
  store: Store;
  audit: Audit;
  presence: Presence;
  health: Health;
  /** What the store says of a call. */
  told(callId: string, owner: Owner): Promise<Result>;
}

export const isEnding = ({ kind, status }: Pick<AuditEntry, "kind" | "status">): boolean =>
  kind === "call" && status !== "pending";

/** Makes the hosts look at these calls again, because what they waited for is over. */
export function wakeCalls(trx: Db, by: "id" | "run_id" | "tenant", ids: string[]): Promise<unknown> {
  return trx.updateTable("open_calls").set({ due_at: Date.now() }).where(by, "in", ids).execute();
}

/** Has a worker go on with the runs that wait for this call. It belongs in the transaction that stores the ending. */
export function makeRunsDue(trx: Db, callId: string): Promise<unknown> {
  const waiting = trx.selectFrom("run_calls").select("run_id").where("waits_for", "=", callId);
  const runs = trx.updateTable("runs").set({ due_at: Date.now() }).where("state", "=", "waiting");
  return runs.where("id", "in", waiting).execute();
}

export function hostDied(mayHaveActed = true): SkillcellError {
  return new SkillcellError("crashed", "The host stopped, or lost its store, while the call ran.", {
    hint: mayHaveActed ? "It may have had its effect, so check before calling again." : "Call it again.",
    retryable: !mayHaveActed,
  });
}

/**
 * Gives each call exactly one ending. A call that may have effects, has a key or waits gets a row in `open_calls`,
 * and only whoever deletes that row records its ending: its host, or else `Endings`. Other calls have no row.
 */
export class OpenCalls implements Records {
  readonly writes: OpenWrites;
  readonly #parts: OpenCallsParts;
  readonly #claims = new WeakMap<Call, Claim>();
  /** The claims that this host will still see to. */
  readonly #held = new Set<string>();
  /** Endings after an effect that the store refused. */
  readonly #unstored = new Set<OpenWrite>();

  constructor(parts: OpenCallsParts) {
    this.#parts = parts;
    this.writes = new OpenWrites(parts.audit);
  }

  /** A claim whose row the caller stores, in a transaction of its own. Release it if that fails. */
  async claim(call: Pick<Call, "id" | "at" | "tenant" | "user">): Promise<Claim> {
    const { presence } = this.#parts;
    await presence.announce();
    const row = { ...this.#rowOf(call), host: presence.id };
    this.#held.add(row.claim);
    return { row, ties: [] };
  }

  /** Lets the call go on under a claim whose row is stored. */
  bind(call: Call, claim: Claim): void {
    this.#claims.set(call, claim);
  }

  claimOf(call: Call): Claim | undefined {
    return this.#claims.get(call);
  }

  /** If its row is still there, the next sweep ends it. */
  release({ row }: Claim): void {
    this.#held.delete(row.claim);
  }

  holds(claim: string): boolean {
    return this.#held.has(claim);
  }

  begin(call: AdmittedCall): Promise<void> {
    return this.open(call, {}, entryOf("start", call));
  }

  /** Stores that this host has the call in hand. */
  open(call: AdmittedCall, fields: Partial<OpenRow>, entry?: AuditEntry): Promise<void> {
    const { name: skill, package: pkg } = call.plan.skill;
    const run_id = call.options.within?.runId ?? null;
    return this.#store(call, { skill, version: pkg.manifest.version, run_id, ...fields }, entry);
  }

  async #store(call: Call, fields: Partial<OpenRow>, entry?: AuditEntry): Promise<void> {
    const earlier = this.#claims.get(call);
    const claim = earlier ?? (await this.claim(call));
    claim.row = { ...claim.row, ...fields };
    try {
      if (!(await this.writes.add({ step: earlier ? "update" : "take", row: claim.row, entry })))
        throw hostDied(false);
      this.bind(call, claim);
    } catch (error) {
      if (!earlier) this.release(claim);
      throw error;
    }
  }

  beforeEffect(call: AdmittedCall): Promise<void> {
    const claim = this.#claims.get(call) as Claim;
    claim.marked ??= this.#mark(call, claim).catch((error: unknown) => {
      // A skill that caught the failure could go on to report success.
      call.stop(error instanceof SkillcellError ? error : this.#parts.health.unwritable(error));
      throw error;
    });
    return claim.marked;
  }

  end(call: Call, entry: AuditEntry, result: Result): Promise<Result | undefined> | Promise<void> {
    const claim = this.#claims.get(call);
    if (call.clearance && !call.clearance.approvalId) return this.#endResumed(call, entry, result);
    if (claim) return this.#end(call, claim, entry, result);
    // A workflow that only reads has no row until it waits.
    if (entry.status === "pending" && entry.kind === "call") return this.#wait(call, entry);
    return this.#parts.audit.append(entry);
  }

  unrecorded({ id, at, tenant, user }: Call, { status, error, meta }: Result, cause: unknown): void {
    const what = { name: meta.skill, version: meta.version || undefined, durationMs: meta.durationMs };
    this.#parts.health.unrecorded(
      { kind: "call", id, at, tenant, user, ...what, status, code: error?.code },
      cause,
    );
  }

  unwritable(cause: unknown): SkillcellError {
    return this.#parts.health.unwritable(cause);
  }

  /** Tries again to store the endings that the store refused. */
  async catchUp(): Promise<void> {
    await Promise.all(
      [...this.#unstored].map(async (write) => {
        await this.writes.add(write);
        this.#unstored.delete(write);
        this.#held.delete(write.row.claim);
      }),
    );
  }

  #rowOf({ id, at, tenant, user }: Pick<Call, "id" | "at" | "tenant" | "user">): OpenRow {
    const what = {
      skill: unknownSkill,
      version: null,
      run_id: null,
      key: null,
      due_at: null,
      cancelled: null,
    };
    return { id, tenant, user_id: user, at, host: null, claim: randomHex(16), stage: "harmless", ...what };
  }

  /** The sync also covers what was committed for the call before: its key, its approval and its run's checkpoint. */
  async #mark({ plan }: AdmittedCall, claim: Claim): Promise<void> {
    claim.row = { ...claim.row, stage: plan.operation.idempotent ? "harmless" : "acting" };
    if (!(await this.writes.add({ step: "update", row: claim.row }))) throw hostDied(false);
    await this.#parts.store.sync();
  }

  async #end(call: Call, claim: Claim, entry: AuditEntry, result: Result): Promise<Result | undefined> {
    const { store, health } = this.#parts;
    const unused = claim.isUnused?.(result) === true;
    const waits = unused || (entry.status === "pending" && entry.kind === "call");
    const write: OpenWrite = {
      step: waits ? "park" : "end",
      row: claim.row,
      entry: unused ? undefined : entry,
      async along(trx) {
        for (const tie of claim.ties) await tie(trx, result);
      },
    };
    claim.ended = true;
    const stored = await this.writes.add(write).catch((error: unknown) => {
      // Its caller is told to check what happened, and can then fetch the real result.
      if (call.unrepeatable) this.#unstored.add(write);
      else this.release(claim);
      throw error;
    });
    this.release(claim);
    if (!stored) return this.#overtaken(call, entry, result);
    // A failed sync does not undo the record, so the result stands.
    if (call.effects || waits) await store.sync().catch((error: unknown) => health.unwritable(error));
    return undefined;
  }

  /** A workflow that goes on may have had its ending: its run was cancelled, or stopped before it heard the result. */
  async #endResumed(call: Call, entry: AuditEntry, result: Result): Promise<Result | undefined> {
    // While this host has the row, no other records an ending.
    if (!this.#claims.has(call)) await this.#store(call, workflowOf(call, entry));
    const claim = this.#claims.get(call) as Claim;
    if (result.status !== "pending") claim.ties.push((trx) => makeRunsDue(trx, call.id));
    const records = await this.#parts.audit.recordsOf(call.tenant, call.id).catch((error: unknown) => {
      this.release(claim);
      throw error;
    });
    return this.#end(
      call,
      claim,
      records.some(isEnding) ? replayEntryOf(call, result, entry.code) : entry,
      result,
    );
  }

  /** The result of a call whose row another host has ended, taken up or deleted. */
  async #overtaken(call: Call, entry: AuditEntry, result: Result): Promise<Result | undefined> {
    const { store, audit, told } = this.#parts;
    const isOpen = await store.db
      .selectFrom("open_calls")
      .select("id")
      .where("id", "=", call.id)
      .executeTakeFirst();
    const ending = (await audit.recordsOf(call.tenant, call.id)).find(isEnding);
    // These two mean that its owner was deleted.
    if (ending?.erased) return result;
    if (!ending && !isOpen) return void (await audit.append(entry));
    return told(call.id, call);
  }

  async #wait(call: Call, entry: AuditEntry): Promise<void> {
    await this.writes.add({ step: "take", row: { ...this.#rowOf(call), ...workflowOf(call, entry) }, entry });
  }
}

function workflowOf({ id, options }: Call, { name, version }: AuditEntry): Partial<OpenRow> {
  return {
    skill: name,
    version: version ?? null,
    stage: "workflow",
    run_id: options.within?.runId ?? id,
    due_at: 0,
  };
}
