import { SkillcellError } from "../../model/errors.ts";
import type { Owner } from "../../model/owner.ts";
import { ConnectionLost } from "../../store/failures.ts";
import { transactAs } from "../change.ts";
import type { Engine } from "./engine.ts";
import { resultOfCall } from "./recover.ts";
import { type Entry, type RunSummary, recheckMs } from "./state.ts";

/** Ties waiting runs to the approvals that they wait for. */
export class Waiting {
  /** Set while a worker runs here, so that an approver need not wait for the rest of the run. */
  detach = false;
  readonly #engine: Engine;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Goes on with the runs that wait for this call. One that is still running finds out when it stops. */
  async wake(callId: string): Promise<void> {
    const engine = this.#engine;
    // A closing host takes up no run. The call's ending has left them due for the next worker.
    if (engine.core.invoker.closed) return;
    const rows = engine.core.store.db.selectFrom("run_calls").select("run_id");
    for (const { run_id } of await rows.where("waits_for", "=", callId).execute()) {
      const resuming = engine.background(engine.resume(run_id));
      if (!this.detach) await resuming;
    }
  }

  /** Goes on with a run whose holder is gone, or that waits for a call that has ended. */
  async attend(id: string): Promise<void> {
    const engine = this.#engine;
    const { db } = engine.core.store;
    const run = await db
      .selectFrom("runs")
      .select(["id", "state", "tenant", "user_id", "user_id as user", "surroundings", "summary", "due_at"])
      .where("id", "=", id)
      .executeTakeFirst();
    if (!run || !engine.fits(run.surroundings)) return;
    const calls = db.selectFrom("run_calls").select("waits_for").where("run_id", "=", id);
    const awaited = run.state === "waiting" ? await calls.where("waits_for", "is not", null).execute() : [];
    const { awaitsGate } = engine.vault.open<RunSummary>("runs.summary", run, run.summary);
    let ready = awaited.length === 0 && !(awaitsGate && run.state === "waiting");
    for (const { waits_for } of awaited)
      ready ||= (await resultOfCall(engine.core, run, waits_for as string))?.status !== "pending";
    if (ready) return void (await engine.resume(id));
    // Unless a call's ending has made it due meanwhile.
    const later = db.updateTable("runs").set({ due_at: Date.now() + recheckMs });
    await later.where((eb) => eb.and({ id, state: "waiting", due_at: run.due_at })).execute();
  }

  /** Takes back the requests of a run that has ended, so that nobody approves a step of it. */
  async withdraw(owner: Owner, entries: Map<string, Entry>, changed?: (key: string) => void): Promise<void> {
    const { core } = this.#engine;
    const author = { tenant: owner.tenant, actor: { tenant: owner.tenant, user: owner.user } };
    const decision = { ...author, reason: "Its run has ended.", change: transactAs(core, author) };
    for (const [key, entry] of entries) {
      if (entry.status !== "pending" || !entry.approvalId || entry.digest) continue;
      try {
        const { result } = await core.approvals.reject(entry.approvalId, decision);
        Object.assign(entry, { status: result.status, error: result.error, result });
        changed?.(key);
      } catch (error) {
        // It was decided in the meantime.
        if (!(error instanceof SkillcellError) || error instanceof ConnectionLost) throw error;
      }
    }
  }
}
