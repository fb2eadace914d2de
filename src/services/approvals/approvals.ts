import type { AdmittedCall } from "../../kernel/invoke/call.ts";
import type { Ending } from "../../kernel/invoke/ending.ts";
import { type Log, tell } from "../../kernel/invoke/log.ts";
import type { Tenants } from "../../kernel/policy/tenants.ts";
import { SkillcellError } from "../../model/errors.ts";
import { defaultUser, type Owner, ownedBy, type Reach } from "../../model/owner.ts";
import { type Page, type Paging, page } from "../../model/paging.ts";
import type { Result } from "../../model/result.ts";
import type { Approval, ApprovalState } from "../../model/views/calls.ts";
import type { Ended } from "../../model/views/tokens.ts";
import type { Db } from "../../store/schema.ts";
import type { Audit } from "../audit/audit.ts";
import { type Change, type Transact, transactAs } from "../change.ts";
import type { Endings, Verdict } from "../endings/endings.ts";
import { wakeCalls } from "../endings/open-calls.ts";
import { isDisowned } from "../tokens/tokens.ts";
import { type RunningParts, runApproved, type Watching } from "./approved-call.ts";
import { holdCall, openRow, presentApproval, type Row, type Surroundings, stateOf } from "./held-calls.ts";
import { findRow, isOrphan, rejection, rowOfCall, spent, updateRow } from "./rows.ts";
import { checkApprover, checkFirstVote, underRules } from "./rules.ts";

export interface View extends Reach {
  /** Whoever asks is the request's caller, and no approver. */
  forCaller?: boolean | undefined;
}

export interface Decision extends View {
  /** Who decides. Absent: the local owner, who may approve any call. */
  actor?: Owner | undefined;
  /** The application says that the actor decided in person. Only then can a user confirm their own call. */
  isVouchedFor?: boolean;
  /** The subject of an approver's token that names the actor. It is held to the same rules as the actor. */
  relay?: string | undefined;
  reason?: string | undefined;
  change: Transact;
}

export interface ApprovalParts extends RunningParts {
  log: Log;
  audit: Audit;
  tenants: Tenants;
  endings: Pick<Endings, "settle" | "catchUp">;
  /** Tells the policy's webhook of a new request. */
  announce(approval: Approval): void;
  /** Lets the runs that wait for this call go on. */
  wakeRuns(callId: string): Promise<void>;
}

/** The durable queue of calls that wait for a person. */
export class Approvals {
  readonly #parts: ApprovalParts;
  readonly #listeners = new Set<(approval: Approval) => void>();
  readonly #approving = new Set<Promise<unknown>>();

  constructor(parts: ApprovalParts) {
    this.#parts = parts;
  }

  /** Hears requests that are made, decided or finished on this host. Returns the function that stops it. */
  onChange(listener: (approval: Approval) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  async hold(call: AdmittedCall): Promise<Ending> {
    await this.#parts.openCalls.open(call, { due_at: Date.now() + call.home.policy.approvals.expiresMs });
    const { row, isNew } = await holdCall(call, this.#parts);
    if (isNew) this.#parts.announce(this.#changed(row));
    return { status: "pending", meta: { approvalId: row.id, callId: row.call_id } };
  }

  /** Pending requests oldest first, the others newest first. */
  async list(reach: View, state: ApprovalState | "all", paging: Paging): Promise<Page<Approval>> {
    await this.#parts.endings.catchUp();
    let rows = this.#parts.store.db
      .selectFrom("approvals")
      .selectAll()
      .where((eb) => eb.and(ownedBy(reach)));
    if (state !== "all") rows = rows.where("state", "=", state === "expired" ? "pending" : state);
    if (state === "pending" || state === "expired")
      rows = rows.where("due_at", state === "pending" ? ">" : "<=", Date.now());
    const [order, beyond] = state === "pending" ? (["asc", ">"] as const) : (["desc", "<"] as const);
    return page(
      paging,
      async (after, count) => {
        const rest = after ? rows.where("id", beyond, after) : rows;
        const found = await rest.orderBy("id", order).limit(count).execute();
        return Promise.all(found.map((row) => this.#present(openRow(this.#parts.vault, row), reach)));
      },
      ({ id }) => id,
    );
  }

  async get(id: string, reach: View): Promise<Approval> {
    const { store, endings } = this.#parts;
    const row = await findRow(store.db, this.#parts.vault, id, reach);
    if (row.state !== "running") return this.#present(row, reach);
    await endings.settle(row.call_id).catch(() => {});
    return this.#present(await findRow(store.db, this.#parts.vault, id, reach), reach);
  }

  /** For the local owner only: they are paths of the host. */
  async surroundings(id: string, reach: Reach): Promise<Surroundings> {
    return (await findRow(this.#parts.store.db, this.#parts.vault, id, reach)).call.surroundings;
  }

  /** The last approval needed runs the call, once, and resolves when it has ended. */
  approve(id: string, decision: Decision, watching: Watching): Promise<Approval> {
    const approving = this.#approve(id, decision, watching).finally(() => this.#approving.delete(approving));
    this.#approving.add(approving);
    return approving;
  }

  async reject(id: string, decision: Decision, action: "reject" | "withdraw" = "reject"): Promise<Approval> {
    const { actor, reason = "" } = decision;
    return this.#settled(
      await this.#decide(id, decision, action, async ({ call, call_id }, trx) => {
        await wakeCalls(trx, "id", [call_id]);
        return rejection(call, actor?.user ?? defaultUser, reason);
      }),
    );
  }

  /** Rejects the waiting calls that these tokens made. A worker goes on with the runs that wait for them. */
  async withdrawOf({ db, after }: Change, tokenIds: string[]): Promise<Ended["approvals"]> {
    const rows = await db
      .selectFrom("approvals")
      .selectAll()
      // A row of format 1 names no token, but a token without a subject is its own user.
      .where((eb) => eb(eb.fn.coalesce("token_id", "user_id"), "in", tokenIds))
      .where("state", "=", "pending")
      .where("due_at", ">", Date.now())
      .execute();
    for (const sealed of rows) {
      const row = openRow(this.#parts.vault, sealed);
      const rejected = await updateRow(
        db,
        this.#parts.vault,
        row,
        rejection(row.call, "(host)", "The token that made it was revoked."),
      );
      await wakeCalls(db, "id", [row.call_id]);
      await db
        .updateTable("runs")
        .set({ due_at: Date.now() })
        .where((eb) => eb.and({ id: row.call.runId ?? "", state: "waiting" }))
        .execute();
      after(() => this.#changed(rejected));
    }
    return rows.map(({ id, tenant, user_id }) => ({ id, tenant, user: user_id }));
  }

  /** What its request says of a call that no host has in hand. Undefined if it has none, or was approved. */
  async verdictOn(callId: string): Promise<Verdict | undefined> {
    const { store } = this.#parts;
    const row = await rowOfCall(store.db, this.#parts.vault, callId);
    if (!row || row.state === "running" || row.state === "done") return undefined;
    if (stateOf(row) === "pending" && (await isOrphan(store.db, row))) {
      const change = transactAs(this.#parts, {
        tenant: row.tenant,
        actor: { tenant: row.tenant, user: "(host)" },
      });
      const ended = async (found: Row) => rejection(found.call, "(host)", "Its run has ended.");
      return {
        result: this.#changed(await this.#decide(row.id, { tenant: row.tenant, change }, "reject", ended))
          .result,
      };
    }
    const { result, expiresAt } = await this.#present(row);
    return { result, dueAt: expiresAt };
  }

  /** Stores the ending of a call that no host had in hand, and drops its sensitive arguments. */
  async close(trx: Db, callId: string, result: Result): Promise<void> {
    const row = await rowOfCall(trx, this.#parts.vault, callId);
    if (!row || row.state === "done" || (result.status === "pending" && row.state !== "running")) return;
    const ran = { state: "done", result: { ...result, meta: { ...result.meta, approvalId: row.id } } };
    // It may have lapsed under a stricter policy, and must stay lapsed if that is lifted.
    const lapsed = row.state === "pending" &&
      result.error?.code === "rejected" && { due_at: Math.min(row.due_at, Date.now()) };
    await updateRow(trx, this.#parts.vault, row, {
      ...spent(row.call),
      ...lapsed,
      ...(row.state === "running" && ran),
    });
  }

  /** Resolves once the outcome of each approval under way is stored. */
  async flush(): Promise<void> {
    await Promise.allSettled(this.#approving);
  }

  async #approve(id: string, decision: Decision, watching: Watching): Promise<Approval> {
    const closed = this.#parts.closed();
    if (closed) throw closed;
    const { actor, reason, isVouchedFor, relay } = decision;
    const name = actor?.user ?? defaultUser;
    let before: Partial<Row> = {};
    const { openCalls } = this.#parts;
    const claim = await openCalls.claim({ id: "", at: 0, tenant: "", user: "" });
    using _ = { [Symbol.dispose]: () => claim.ended || openCalls.release(claim) };
    const row = await this.#decide(id, decision, "approve", async (found, trx) => {
      if (actor) checkApprover(found, name, isVouchedFor === true && actor.tenant === found.tenant);
      if (relay) checkApprover(found, relay, false);
      // A workflow that was already running can have asked after its token was revoked.
      if (found.token_id && (await isDisowned(trx, found.token_id))) {
        throw new SkillcellError("conflict", "The token that made this call was revoked.", {
          hint: "Reject the request.",
        });
      }
      if (await isOrphan(trx, found)) {
        throw new SkillcellError("conflict", "The run or batch that made this call has ended.", {
          hint: "Reject the request.",
        });
      }
      const agreed = JSON.parse(found.approvers) as string[];
      for (const each of [name, relay ?? name]) checkFirstVote(found, each);
      before = { state: found.state, approvers: found.approvers, reason: found.reason, call: found.call };
      const vote = {
        approvers: JSON.stringify([...agreed, name]),
        needed: found.needed,
        ...(relay && { call: { ...found.call, relays: [...(found.call.relays ?? []), relay] } }),
        ...(reason !== undefined && { reason }),
      };
      if (agreed.length + 1 < found.needed) return vote;
      const hold = { host: claim.row.host, claim: claim.row.claim };
      const open = trx.updateTable("open_calls").set(hold).where("id", "=", found.call_id);
      const taken = await open.returningAll().executeTakeFirst();
      if (!taken) throw notPending("over");
      claim.row = taken;
      return { ...vote, state: "running" };
    });
    if (row.state !== "running") return this.#changed(row, decision);
    const changed = (each: Row) => this.#changed(each);
    return await this.#settled(await runApproved({ row, claim, before, watching }, this.#parts, changed));
  }

  #decide(
    id: string,
    decision: Decision,
    action: string,
    decide: (row: Row, trx: Db) => Promise<Partial<Row>>,
  ): Promise<Row> {
    return decision.change(async ({ db, record, touches }) => {
      const stored = await findRow(db, this.#parts.vault, id, decision);
      const found = underRules(stored, await this.#parts.tenants.policyIn(db, stored.tenant));
      if (stateOf(found) !== "pending") throw notPending(stateOf(found));
      const fields = await decide(found, db);
      const details = {
        approvalId: id,
        callId: found.call_id,
        skill: found.call.skill,
        reason: fields.reason,
        ...(action === "approve" && decision.actor?.user === found.user_id && { confirmed: true }),
      };
      const trace = { traceId: found.call.traceId ?? found.call_id, parentId: found.call_id };
      record(`approval.${action}`, details, found.tenant, trace);
      touches([]);
      return updateRow(db, this.#parts.vault, found, fields);
    });
  }

  async #settled(row: Row): Promise<Approval> {
    // If this fails, a sweep records its ending.
    if (row.state === "rejected") await this.#parts.endings.settle(row.call_id).catch(() => {});
    const approval = this.#changed(row);
    if (row.call.runId) await this.#parts.wakeRuns(row.call_id);
    return approval;
  }

  async #present(row: Row, view?: View): Promise<Approval> {
    await this.#parts.store.changes.refresh();
    return presentApproval(
      underRules(row, (await this.#parts.tenants.get(row.tenant)).policy),
      view?.forCaller,
    );
  }

  #changed(row: Row, view?: View): Approval {
    const approval = presentApproval(row);
    for (const listener of this.#listeners) queueMicrotask(() => tell(this.#parts.log, listener, approval));
    return view?.forCaller ? presentApproval(row, true) : approval;
  }
}

function notPending(state: string): SkillcellError {
  return new SkillcellError("conflict", `This request is no longer pending: it is ${state}.`, {
    hint: "Each request is decided once. Make the call again for a new one.",
  });
}
