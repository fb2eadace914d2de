import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import type { Log } from "../../kernel/invoke/log.ts";
import { beingDeleted, isLeaving, memberOf, type Tenants } from "../../kernel/policy/tenants.ts";
import { defaultTenant, type Owner, ownedBy, type Reach } from "../../model/owner.ts";
import { type Db, type Tables, tables } from "../../store/schema.ts";
import type { Store } from "../../store/store.ts";
import type { Audit } from "../audit/audit.ts";
import { dropUsage } from "../audit/usage-ledger.ts";
import type { Endings } from "../endings/endings.ts";

/** A call, or what makes calls: a turn of the agent, a run or a batch. */
interface Work extends Owner {
  /** The generation of the settings under which it was let in. */
  seenAt: number;
  stop(error: ReturnType<typeof beingDeleted>): void;
}

export interface DeletionParts {
  store: Store;
  audit: Audit;
  tenants: Tenants;
  log: Log;
  endings: Endings;
  calls: { values(): Work[]; has(work: never): boolean };
}

/** Every host looks for changes four times a second, and then needs a moment to stop its calls. */
const settleMs = 600;
/** A deletion whose host died stops refusing the owner's calls after this. */
const patienceMs = 60_000;
/** A host that was away for longer no longer learns of the deletion. */
const keptMs = 60 * 60_000;

/** Deletes the rows of a tenant or one user, and counts them by table. */
export async function deleteRows(trx: Db, reach: Reach): Promise<Record<string, number>> {
  const counts: Record<string, number> = {};
  const owned = sql.join(
    Object.entries(ownedBy(reach)).flatMap(([column, value]) =>
      value ? sql`${sql.id(column)} = ${value}` : [],
    ),
    sql` and `,
  );
  for (const [name, { columns }] of Object.entries(tables)) {
    if (!columns.tenant || (reach.user !== undefined && !columns.user_id)) continue;
    const { numAffectedRows } = await sql`delete from ${sql.table(name)} where ${owned}`.execute(trx);
    if (numAffectedRows) counts[name] = Number(numAffectedRows);
  }
  return counts;
}

/** Stops the work of an owner who is being deleted, on every host, so that none of it writes their data back. */
export class Deletions {
  readonly #parts: DeletionParts;
  readonly #watched = new Set<Work>();
  readonly #busy = new Set<Promise<void>>();

  constructor(parts: DeletionParts) {
    this.#parts = parts;
    parts.store.changes.onChange((tenants) => {
      const changed = new Set(tenants);
      // Taken at once, because work that ends in the next moment may have written something too.
      const work = [...parts.calls.values(), ...this.#watched].filter(({ tenant }) => changed.has(tenant));
      if (work.length === 0) return;
      const stopping: Promise<void> = this.#stop(work)
        .catch((err: unknown) =>
          parts.log.error({ err }, "The calls of a deleted owner could not be stopped"),
        )
        .finally(() => this.#busy.delete(stopping));
      this.#busy.add(stopping);
    });
  }

  /** Runs work other than a call, and calls `stop` if its owner is deleted meanwhile. Rejects if that is under way. */
  async watch<Value>({ tenant, user }: Owner, stop: Work["stop"], run: () => Promise<Value>): Promise<Value> {
    const { store, tenants } = this.#parts;
    await store.changes.refresh();
    const work = { tenant, user, seenAt: store.changes.generation, stop };
    this.#watched.add(work);
    try {
      if (isLeaving((await tenants.get(tenant)).leaving ?? [], user)) throw beingDeleted();
      return await run();
    } finally {
      this.#watched.delete(work);
    }
  }

  /**
   * Refuses the owner's calls on all hosts, waits for those that run to stop, and then runs `erase`.
   * That calls `finish` in the transaction that deletes the rows.
   */
  async during<Value>(
    reach: Reach,
    erase: (finish: (trx: Db) => Promise<unknown>) => Promise<Value>,
  ): Promise<Value> {
    const { changes } = this.#parts.store;
    const key = { owner: reach.tenant, member: memberOf(reach.user) };
    const touched = () => [reach.tenant];
    const finish = (trx: Db) =>
      trx
        .updateTable("deletions")
        .set({ until: 0 })
        .where((eb) => eb.and(key))
        .execute();
    await changes.commit((trx, generation) => {
      const mark = { generation, until: Date.now() + patienceMs, expires_at: Date.now() + keptMs };
      return trx
        .insertInto("deletions")
        .values({ ...key, ...mark })
        .onConflict((conflict) => conflict.columns(["owner", "member"]).doUpdateSet(mark))
        .execute();
    }, touched);
    try {
      await Promise.all([sleep(settleMs), this.idle()]);
      await this.#parts.endings.endAllOf(reach, beingDeleted());
      return await erase(finish);
    } catch (error) {
      await changes
        .commit(
          (trx) =>
            trx
              .deleteFrom("deletions")
              .where((eb) => eb.and(key))
              .where("until", ">", 0)
              .execute(),
          touched,
        )
        .catch(() => {});
      throw error;
    }
  }

  /** Removes what no transaction can hold: the owner's part of the audit, and their files. */
  async removeRest(
    reach: Reach,
    actor: Owner,
  ): Promise<{ auditRecordsErased: number; workspaceRemoved: boolean }> {
    const { store, audit, tenants } = this.#parts;
    const { tenant, user } = reach;
    const { records: auditRecordsErased } = await audit.erase(reach, actor);
    const { removeTenantFiles, removeUserFiles } = await import("./workspace-files.ts");
    if (user !== undefined) {
      await removeUserFiles(store.db, tenants, { tenant, user });
      return { auditRecordsErased, workspaceRemoved: false };
    }
    // An erased record still tells what was called and when, to whoever gets the name next.
    await audit.prune(
      { tenant, before: Date.now() + 1 },
      actor.tenant === tenant ? { tenant, user: "(erased)" } : actor,
    );
    await dropUsage(store, tenant);
    return { auditRecordsErased, workspaceRemoved: await removeTenantFiles(tenants, tenant) };
  }

  /** Call it before work begins to wait. What it returns says whether the owner's deletion was under way, or has begun since. */
  async since({ tenant, user }: Owner): Promise<() => Promise<boolean>> {
    const { db, changes } = this.#parts.store;
    const { generation } = changes;
    await changes.refresh();
    const wasLeaving = isLeaving((await this.#parts.tenants.get(tenant)).leaving ?? [], user);
    return async () => {
      if (wasLeaving) return true;
      const later = db.selectFrom("deletions").select("owner").where("generation", ">", generation);
      const theirs = later.where("owner", "=", tenant).where("member", "in", ["", memberOf(user)]);
      return (await theirs.executeTakeFirst()) !== undefined;
    };
  }

  async idle(): Promise<void> {
    await Promise.all(this.#busy);
  }

  async #stop(work: Work[]): Promise<void> {
    const { db } = this.#parts.store;
    const tenants = [...new Set(work.map(({ tenant }) => tenant))];
    const deletions = await db.selectFrom("deletions").selectAll().where("owner", "in", tenants).execute();
    await Promise.all(
      deletions.map((deletion) => {
        const { owner, member, generation } = deletion;
        const theirs = work.filter(
          ({ tenant, user, seenAt }) =>
            tenant === owner && seenAt < generation && (member === "" || member === memberOf(user)),
        );
        return theirs.length > 0 && this.#end(theirs, deletion);
      }),
    );
  }

  async #end(work: Work[], { owner, member }: Tables["deletions"]): Promise<void> {
    const { store, calls } = this.#parts;
    const reach = { tenant: owner, user: member === "" ? undefined : work[0]?.user };
    for (const each of work) each.stop(beingDeleted());
    while (work.some((each) => calls.has(each as never) || this.#watched.has(each))) await sleep(5);
    const finished = store.db
      .selectFrom("deletions")
      .select("until")
      .where((eb) => eb.and({ owner, member, until: 0 }));
    if (!(await finished.executeTakeFirst())) return;
    // This host was too slow for the deletion to wait, so it clears up after its own work.
    await store.changes.commit(
      (trx) => deleteRows(trx, reach),
      () => [owner],
    );
    await this.removeRest(reach, { tenant: defaultTenant, user: "(host)" });
  }
}
