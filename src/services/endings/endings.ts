import type { AuditEntry } from "../../kernel/audit/entry.ts";
import type { Call } from "../../kernel/invoke/call.ts";
import { refusal } from "../../kernel/invoke/ending.ts";
import { SkillcellError } from "../../model/errors.ts";
import { ownedBy, type Reach } from "../../model/owner.ts";
import type { Result } from "../../model/result.ts";
import type { Db } from "../../store/schema.ts";
import type { Store } from "../../store/store.ts";
import type { Audit } from "../audit/audit.ts";
import { hostDied, isEnding, type OpenCalls } from "./open-calls.ts";
import type { OpenRow } from "./open-writes.ts";
import type { Presence } from "./presence.ts";

/** What an approval request or a run says of a call that no host has in hand. */
export interface Verdict {
  result: Result;
  /** If it still waits: when to look again. */
  dueAt?: number;
}

export interface EndingsParts {
  store: Store;
  audit: Audit;
  presence: Presence;
  openCalls: OpenCalls;
  live(): Call[];
  verdictOn(row: OpenRow): Promise<Verdict | undefined>;
  /** Stores the result with the call's key and its approval request. */
  along(trx: Db, row: OpenRow, result: Result): Promise<unknown>;
  /** The result of a call whose ending is recorded. */
  told(row: OpenRow): Promise<Result | undefined>;
  ended(entry: AuditEntry, row: OpenRow): void;
}

const rowsPerRead = 256;

export const cancelledCall = (): SkillcellError =>
  new SkillcellError("cancelled", "The caller cancelled the call.");

/** Records the endings of calls that have no host to do it: it died, or what they waited for will never come. */
export class Endings {
  readonly #parts: EndingsParts;
  readonly #db: Db;
  #sweeping: Promise<void> | undefined;

  constructor(parts: EndingsParts) {
    this.#parts = parts;
    this.#db = parts.store.db;
  }

  /** Ends all such calls. It also stops this host's calls that were cancelled on another. */
  sweep(): Promise<void> {
    this.#sweeping ??= this.#sweep().finally(() => {
      this.#sweeping = undefined;
    });
    return this.#sweeping;
  }

  /** For a reader, who should see what has ended by now, and can do without if the store takes no writes. */
  async catchUp(): Promise<void> {
    await this.#sweeping?.catch(() => {});
    await this.sweep().catch(() => {});
  }

  /** Ends one call if it is such a call. Returns its row if a host has it in hand. */
  async settle(callId: string): Promise<OpenRow | undefined> {
    const { presence, openCalls } = this.#parts;
    const row = await this.#db
      .selectFrom("open_calls")
      .selectAll()
      .where("id", "=", callId)
      .executeTakeFirst();
    if (!row) return undefined;
    if (row.host === null) {
      if ((row.due_at ?? 0) <= Date.now()) await this.#end(row);
    } else if (
      row.host === presence.id ? openCalls.holds(row.claim) : (await presence.gone([row.host])).length === 0
    )
      return row;
    else await this.#end(row);
    return undefined;
  }

  /** Ends every open call of an owner, wherever it is. */
  async endAllOf(reach: Reach, cause: SkillcellError): Promise<void> {
    const rows = this.#db
      .selectFrom("open_calls")
      .selectAll()
      .where((row) => row.and(ownedBy(reach)))
      .limit(rowsPerRead);
    // A row that changed since it was read is not ended, and comes up again.
    for (let open = await rows.execute(); open.length > 0; open = await rows.execute())
      await Promise.all(open.map((row) => this.#end(row, cause)));
  }

  async #sweep(): Promise<void> {
    const { presence, openCalls, live } = this.#parts;
    await openCalls.catchUp();
    const rows = this.#db.selectFrom("open_calls");
    const hosts = (await rows.select("host").distinct().where("host", ">", "").execute()).map(
      ({ host }) => `${host}`,
    );
    const orphans: OpenRow[] = [];
    if (hosts.includes(presence.id)) {
      const own = await rows.selectAll().where("host", "=", presence.id).execute();
      orphans.push(...own.filter(({ claim }) => !openCalls.holds(claim)));
      const cancelled = new Set(own.filter((row) => row.cancelled).map(({ id }) => id));
      if (cancelled.size > 0)
        for (const call of live()) if (cancelled.has(call.id)) call.stop(cancelledCall());
    }
    for (const host of await presence.gone(hosts))
      orphans.push(...(await rows.selectAll().where("host", "=", host).execute()));
    // One that cannot be ended must not keep the others open.
    const failures: unknown[] = [];
    const endAll = (some: OpenRow[]) =>
      Promise.all(some.map((row) => this.#end(row).catch((error: unknown) => failures.push(error))));
    while (orphans.length > 0) await endAll(orphans.splice(0, rowsPerRead));
    const due = rows.selectAll().where("host", "is", null).where("due_at", "<=", Date.now());
    for (let after: string | undefined = ""; after !== undefined; ) {
      const some: OpenRow[] = await due.where("id", ">", after).orderBy("id").limit(rowsPerRead).execute();
      await endAll(some);
      after = some[rowsPerRead - 1]?.id;
    }
    if (failures.length > 0) throw failures[0];
  }

  async #end(row: OpenRow, cause?: SkillcellError): Promise<void> {
    const { audit, openCalls, verdictOn, along, told, ended } = this.#parts;
    const records = await audit.recordsOf(row.tenant, row.id);
    // Format 1 did not say which calls were open, and a workflow that only reads ends without a look at its row.
    const hasEnded = records.some(isEnding);
    const verdict = hasEnded || cause ? undefined : await verdictOn(row);
    const meta = { callId: row.id, skill: row.skill, version: row.version ?? "", durationMs: 0 };
    const result = (hasEnded ? await told(row) : verdict?.result) ?? {
      ...refusal(cause ?? hostDied(row.stage !== "harmless")),
      meta,
    };
    const waits = !hasEnded && result.status === "pending";
    const recorded = hasEnded || (waits && records.some(({ status }) => status === "pending"));
    const entry = recorded ? undefined : entryOf(row, result, records[0]);
    const made = await openCalls.writes.add({
      step: waits ? "leave" : "abandon",
      row: { ...row, due_at: verdict?.dueAt ?? null },
      was: row,
      entry,
      along: (trx) => along(trx, row, result),
    });
    if (made && entry) ended(entry, row);
  }
}

/** The earlier record has the arguments and the trace. A result may be sensitive, so none is kept. */
function entryOf(
  row: OpenRow,
  { status, error, meta }: Result,
  earlier: Partial<AuditEntry> & { erased?: true } = {},
): AuditEntry {
  const { session, traceId, parentId, digest, input, details, erased } = earlier;
  // A skill's own words may repeat a sensitive value, and only its host knew which those are.
  const shown = error?.source
    ? { code: "skill_error", message: "A step failed.", source: error.source }
    : error;
  return {
    kind: "call",
    id: row.id,
    at: earlier.at ?? row.at,
    tenant: row.tenant,
    user: erased ? "(erased)" : row.user_id,
    session,
    traceId: traceId === row.id ? undefined : traceId,
    parentId,
    name: earlier.name ?? row.skill,
    version: earlier.version ?? row.version ?? undefined,
    digest,
    status,
    code: shown?.code,
    input,
    output: shown && JSON.stringify(shown),
    details: {
      subject: details?.subject,
      approvalId: meta.approvalId,
      runId: meta.runId,
      partial: status === "success" || undefined,
    },
  };
}
