import { SkillcellError } from "../../model/errors.ts";
import { ownedBy, type Reach } from "../../model/owner.ts";
import type { Db } from "../../store/schema.ts";
import type { Vault } from "../../store/vault.ts";
import { type HeldCall, openRow, type Row } from "./held-calls.ts";

export async function findRow(db: Db, vault: Vault, id: string, reach: Reach): Promise<Row> {
  const row = await db
    .selectFrom("approvals")
    .selectAll()
    .where((eb) => eb.and({ id, ...ownedBy(reach) }))
    .executeTakeFirst();
  if (row) return openRow(vault, row);
  throw new SkillcellError("not_found", "There is no such approval request.", {
    hint: "Use the approvalId of the result's meta. `skillcell approvals` and GET /v1/approvals list those that are pending.",
  });
}

export async function rowOfCall(db: Db, vault: Vault, callId: string): Promise<Row | undefined> {
  const row = await db.selectFrom("approvals").selectAll().where("call_id", "=", callId).executeTakeFirst();
  return row && openRow(vault, row);
}

export async function updateRow(db: Db, vault: Vault, row: Row, fields: Partial<Row>): Promise<Row> {
  const { call, result, ...plain } = fields;
  const sealed = {
    call: call && vault.seal("approvals.call", row, call),
    result: result && vault.seal("approvals.result", row, result),
  };
  await db
    .updateTable("approvals")
    .set({ ...plain, ...sealed })
    .where("id", "=", row.id)
    .execute();
  return { ...row, ...fields };
}

/** Whether nothing waits for the call any more: its run is over, or its batch was cancelled. */
export async function isOrphan(db: Db, { call }: Row): Promise<boolean> {
  if (call.runId === undefined) return false;
  const run = await db
    .selectFrom("runs")
    .leftJoin("batches", "batches.id", "runs.batch_id")
    .select(["runs.state", "batches.state as batch"])
    .where("runs.id", "=", call.runId)
    .executeTakeFirst();
  return (run?.state !== "running" && run?.state !== "waiting") || run.batch === "cancelled";
}

export function rejection(held: HeldCall, by: string, reason: string): Partial<Row> {
  return { state: "rejected", rejected_by: by, reason, ...spent(held) };
}

/** What a request keeps once it can no longer run. */
export function spent(held: HeldCall): Partial<Row> {
  const { redactedInput: input = held.input, redactedConfig: config = held.config } = held;
  return {
    package: null,
    fingerprint: "",
    call: { ...held, input, config, hidden: undefined, secrets: undefined },
  };
}
