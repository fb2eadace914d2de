import type { AuditEntry } from "../kernel/audit/entry.ts";
import type { Log } from "../kernel/invoke/log.ts";
import { SkillcellError } from "../model/errors.ts";
import { keepReserve, spaceOf } from "../store/space.ts";
import type { Store } from "../store/store.ts";

/** More than a commit of records takes, so that a few free pages do not pass for room. */
const probeBytes = 256 * 1024;

/** Whether the store takes writes. No call can end while it does not. */
export class Health {
  /** They hear the records of calls that failed because those records could not be stored. */
  readonly observers = new Set<(entry: AuditEntry) => void>();
  readonly #store: Store;
  readonly #log: Log;
  #failing = false;

  constructor(store: Store, log: Log) {
    this.#store = store;
    this.#log = log;
  }

  get isWritable(): boolean {
    return !this.#failing;
  }

  unrecorded(entry: AuditEntry, error: unknown): void {
    if ((error as SkillcellError).code === "unavailable") this.#failed(error);
    for (const observer of this.observers) observer(entry);
  }

  /** Returns the error for a call that needed the write or the sync that failed. */
  unwritable(cause: unknown): SkillcellError {
    this.#failed(cause);
    return notWritable(cause);
  }

  /** Throws unless calls can be recorded. */
  async check(): Promise<void> {
    await this.#store.changes.refresh()?.catch((cause: unknown) => {
      throw new SkillcellError("unavailable", "The database does not answer.", { cause });
    });
    if (this.#failing) throw notWritable();
  }

  /** Tries a write if one has failed or the disk is full: a host that reports itself unhealthy gets no calls to try. */
  async probe(): Promise<void> {
    const store = this.#store;
    const space = store.dialect === "sqlite" ? await spaceOf(store) : undefined;
    if (!this.#failing && space?.freeBytes !== 0) return space && keepReserve(store, space);
    const name = "probe";
    try {
      await store.db
        .insertInto("meta")
        .values({ name, value: "x".repeat(probeBytes) })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      await store.db.deleteFrom("meta").where("name", "=", name).execute();
      await store.sync();
    } catch (error) {
      return this.#failed(error);
    }
    if (this.#failing) this.#log.warn({}, "The store takes writes again");
    this.#failing = false;
  }

  /** An outage is one line in the log, not one for each call. */
  #failed(error: unknown): void {
    const err = error instanceof SkillcellError ? (error.cause ?? error) : error;
    if (!this.#failing)
      this.#log.error({ err }, "The store takes no writes, so calls fail. Check its disk and its server");
    this.#failing = true;
  }
}

function notWritable(cause?: unknown): SkillcellError {
  return new SkillcellError("unavailable", "The store takes no writes.", {
    hint: "Check that its disk has room. The host's log has the cause.",
    cause,
  });
}
