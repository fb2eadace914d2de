import { sql } from "kysely";
import type { Broker } from "../kernel/capabilities/broker.ts";
import type { Call } from "../kernel/invoke/call.ts";
import type { Log } from "../kernel/invoke/log.ts";
import { isRevoked, revoked } from "../kernel/package/trust.ts";
import type { Policy } from "../model/policy.ts";
import { revocations } from "../store/changes.ts";
import { sweepSpaces } from "../store/kv-spaces.ts";
import { tables } from "../store/schema.ts";
import type { Store } from "../store/store.ts";
import type { Audit } from "./audit/audit.ts";
import { sumNewRecords } from "./audit/usage-ledger.ts";
import type { Endings } from "./endings/endings.ts";
import type { Health } from "./health.ts";

const watchMs = 250;
const lookMs = 1000;
const sweepMs = 60_000;
const dayMs = 24 * 60 * 60 * 1000;

export interface UpkeepParts {
  store: Store;
  audit: Audit;
  broker: Broker;
  policy: Policy;
  log: Log;
  endings: Endings;
  health: Health;
  live: { size: number; values(): Call[] };
}

/** What a host does between calls: it stops revoked code, ends lost calls and clears away what has expired. */
export class Upkeep {
  readonly #parts: UpkeepParts;
  readonly #timers: NodeJS.Timeout[];
  readonly #busy = new Map<string, Promise<void>>();
  readonly #failing = new Set<string>();
  readonly #stopListening: () => void;
  readonly #closing = new AbortController();
  #prunedAt = 0;

  constructor(parts: UpkeepParts) {
    const { store, broker, endings, health } = parts;
    this.#parts = parts;
    const sweepDisk = () => this.#do("clearing up after dead hosts", () => broker.sweep());
    this.#timers = [
      setInterval(
        () => this.#do("watching for changes", async () => store.changes.refresh()),
        watchMs,
      ).unref(),
      setInterval(() => {
        this.#do("ending lost calls", () => endings.sweep());
        this.#do("probing the store", () => health.probe());
      }, lookMs).unref(),
      setInterval(() => this.#do("sweeping the store", () => this.sweep()), sweepMs).unref(),
      setInterval(sweepDisk, sweepMs).unref(),
    ];
    this.#stopListening = store.changes.onChange((touched) => {
      if (parts.live.size > 0 && touched.includes(revocations))
        this.#do(`checking revocations ${store.changes.generation}`, () => this.#stopRevoked());
    });
    sweepDisk();
  }

  async sweep(): Promise<void> {
    const { store, audit, policy } = this.#parts;
    const now = Date.now();
    for (const [name, { columns }] of Object.entries(tables)) {
      if (columns.expires_at)
        await sql`delete from ${sql.table(name)} where expires_at <= ${now}`.execute(store.db);
    }
    await sweepSpaces(store.db, now);
    await sumNewRecords(store, this.#closing.signal);
    if (this.#closing.signal.aborted) return;
    const { auditDays } = policy.retention;
    if (auditDays === null || now - this.#prunedAt < dayMs / 24) return;
    this.#prunedAt = now;
    await audit.prune({ before: now - auditDays * dayMs });
  }

  async close(): Promise<void> {
    for (const timer of this.#timers) clearInterval(timer);
    this.#closing.abort();
    this.#stopListening();
    await Promise.all(this.#busy.values());
  }

  async #stopRevoked(): Promise<void> {
    const { live, store } = this.#parts;
    for (const [pkg, calls] of Map.groupBy(live.values(), (call) => call.plan?.skill.package)) {
      if (!pkg || !(await isRevoked(store.db, pkg))) continue;
      for (const call of calls) call.stop(revoked(pkg));
    }
  }

  #do(task: string, work: () => Promise<void>): void {
    if (this.#busy.has(task)) return;
    const doing = work()
      .then(
        () => void this.#failing.delete(task),
        (err: unknown) => {
          // An outage is one line in the log, not four a second.
          if (!this.#failing.has(task)) this.#parts.log.warn({ err }, `Failed at ${task}`);
          this.#failing.add(task);
        },
      )
      .finally(() => this.#busy.delete(task));
    this.#busy.set(task, doing);
  }
}
