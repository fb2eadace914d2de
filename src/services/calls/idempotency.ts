import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Recording } from "../../kernel/audit/entry.ts";
import type { Call } from "../../kernel/invoke/call.ts";
import { refusal } from "../../kernel/invoke/ending.ts";
import { replayEntryOf, resultOf } from "../../kernel/invoke/record.ts";
import type { Snapshot } from "../../kernel/invoke/snapshot.ts";
import { beingDeleted } from "../../kernel/policy/tenants.ts";
import { SkillcellError } from "../../model/errors.ts";
import { fingerprint } from "../../model/json.ts";
import type { Owner } from "../../model/owner.ts";
import { checkLabel } from "../../model/owner.ts";
import { awaitsConnection, type Result } from "../../model/result.ts";
import type { Db } from "../../store/schema.ts";
import type { Vault } from "../../store/vault.ts";
import { cancelledCall } from "../endings/endings.ts";
import type { OpenCalls } from "../endings/open-calls.ts";

interface IdempotencyParts {
  /** What an earlier call has come to by now. */
  calls: { get(callId: string, owner: Owner): Promise<Result> };
  audit: Recording & { get(tenant: string, callId: string): Promise<{ code?: string } | undefined> };
  vault: Vault;
  openCalls: OpenCalls;
  /** Ends the call if its host is gone. Truthy while a host has it in hand. */
  settle(callId: string): Promise<unknown>;
  /** Goes on with the run if its host is gone. */
  attend(runId: string): Promise<unknown>;
  deletions: { since(owner: Owner): Promise<() => Promise<boolean>> };
  closed(): SkillcellError | undefined;
  fingerprintKey: Buffer;
}

export interface Key {
  tenant: string;
  user_id: string;
  name: string;
}

const keptMs = 24 * 60 * 60 * 1000;

/** Runs a call once for each key. A repeat gets the first call's result, waiting for it if need be. */
export class Idempotency {
  readonly #db: Db;
  readonly #parts: IdempotencyParts;

  constructor(db: Db, parts: IdempotencyParts) {
    this.#db = db;
    this.#parts = parts;
  }

  /** Equal for the calls that may share a key. */
  describe({ callee, sessionId, options }: Call, input: Snapshot): string {
    if (typeof input !== "string") throw input;
    const digestOf = (value: unknown): unknown =>
      value instanceof Uint8Array ? hash("sha256", value) : value;
    const files = Object.entries(options.files ?? {}).map(([name, file]) => [
      name,
      file && typeof file === "object" && "bytes" in file
        ? [file.name, digestOf(file.bytes)]
        : digestOf(file),
    ]);
    const skill = typeof callee === "string" ? callee : callee.skill.name;
    // Without a zone, a key that 0.1.0 stored still fits.
    const zone = options.timeZone ? [options.timeZone] : [];
    return fingerprint([skill, sessionId, JSON.parse(input), files, ...zone], this.#parts.fingerprintKey);
  }

  /** `kept` gives the result to keep under the key, or undefined to free it. */
  async once(
    call: Call,
    request: string,
    run: () => Promise<Result>,
    kept: (result: Result) => Result | undefined = (result) => result,
  ): Promise<Result> {
    const name = checkLabel("idempotency key", call.options.idempotencyKey);
    const key = { tenant: call.tenant, user_id: call.user, name };
    const { openCalls, closed, deletions } = this.#parts;
    const wasDeleted = await deletions.since(call);
    for (let pauseMs = 5; ; pauseMs = Math.min(pauseMs * 2, 250)) {
      const first = await this.#find(key);
      // The key may have gone with its owner, after its call had an effect. A record would bring their name back.
      if (await wasDeleted()) return resultOf(call, refusal(beingDeleted()));
      if (!first) {
        const claim = await this.#claim(key, request, call);
        if (!claim) continue;
        claim.ties.push((trx, result) => {
          // A step's effects may be unknown to a workflow that is being stopped.
          const stoppedInTime =
            call.stopped &&
            result.error?.code === call.stopped.code &&
            !call.effects &&
            claim.row.stage !== "workflow";
          return this.keep(trx, key, call.id, stoppedInTime ? undefined : kept(result));
        });
        openCalls.bind(call, claim);
        // Its caller can come back for the result.
        call.outlivesCaller = true;
        return run().finally(() => claim.ended || openCalls.release(claim));
      }
      if (first.fingerprint !== request) {
        throw new SkillcellError("conflict", "This idempotency key was used for a different call.", {
          hint: "Use a new key for each distinct call.",
        });
      }
      const result = await this.#resultOf(key, first, call);
      if (result) return this.#replay(call, result);
      if (call.options.signal?.aborted) throw cancelledCall();
      const closing = closed();
      if (closing) throw closing;
      await sleep(pauseMs);
    }
  }

  /** Stores a call's result under its key. A failure that changed nothing and may pass frees the key for the retry. */
  keep(trx: Db, key: Key, callId: string, result: Result | undefined): Promise<unknown> {
    const query =
      result && result.status !== "retryable" && !awaitsConnection(result)
        ? trx
            .updateTable("idempotency_keys")
            .set({ result: this.#parts.vault.seal("idempotency_keys.result", key, result) })
        : trx.deleteFrom("idempotency_keys");
    return (query as ReturnType<typeof trx.deleteFrom<"idempotency_keys">>)
      .where((row) => row.and({ ...key, call_id: callId }))
      .where("result", "is", null)
      .execute();
  }

  #find(key: Key) {
    return this.#db
      .selectFrom("idempotency_keys")
      .selectAll()
      .where((row) => row.and(key))
      .where("expires_at", ">", Date.now())
      .executeTakeFirst();
  }

  /** The call's row is stored with the key, so that its ending gives the key a result or frees it. */
  async #claim(key: Key, request: string, call: Call) {
    const { openCalls } = this.#parts;
    const claim = await openCalls.claim(call);
    claim.row.key = key.name;
    const now = Date.now();
    const fields = { fingerprint: request, call_id: call.id, result: null, expires_at: now + keptMs };
    let claimed = false;
    try {
      claimed = await this.#db.transaction().execute(async (trx) => {
        const taken = await trx
          .insertInto("idempotency_keys")
          .values({ ...key, ...fields })
          .onConflict((conflict) =>
            conflict
              .columns(["tenant", "user_id", "name"])
              .doUpdateSet(fields)
              .where("idempotency_keys.expires_at", "<=", now),
          )
          .returning("name")
          .executeTakeFirst();
        if (taken) await trx.insertInto("open_calls").values(claim.row).execute();
        return taken !== undefined;
      });
    } finally {
      if (!claimed) openCalls.release(claim);
    }
    return claimed ? claim : undefined;
  }

  /** Undefined if the caller should look at the key again. */
  async #resultOf(
    key: Key,
    first: { call_id: string; result: Uint8Array | null },
    owner: Owner,
  ): Promise<Result | undefined> {
    const { calls, vault, settle, attend } = this.#parts;
    if (!first.result) {
      if (await settle(first.call_id)) return undefined;
      // The call was taken up and ended before its first host had stored that it waited. Its request or run knows.
      const now = await this.#find(key);
      if (now?.call_id !== first.call_id || now.result) return undefined;
    }
    const kept = first.result && vault.open<Result>("idempotency_keys.result", key, first.result);
    if (kept && kept.status !== "pending") return kept;
    const result = await calls.get(kept?.meta.callId ?? first.call_id, owner);
    const { runId, approvalId } = result.meta;
    if (result.status === "retryable") {
      const same = { ...key, call_id: first.call_id };
      await this.#db
        .deleteFrom("idempotency_keys")
        .where((row) => row.and(same))
        .execute();
      return undefined;
    }
    // A run that waits for no person will end by itself.
    if (result.status !== "pending" || !runId || approvalId) return result;
    await attend(runId);
    return undefined;
  }

  async #replay(call: Call, result: Result): Promise<Result> {
    const { audit } = this.#parts;
    // A skill's own code may hold a sensitive value, which the first call's record has left out.
    const told = result.error?.source ? await audit.get(call.tenant, result.meta.callId) : result.error;
    await audit.append(replayEntryOf(call, result, told?.code));
    return result;
  }
}
