import { Call } from "../../kernel/invoke/call.ts";
import type { InvokeOptions } from "../../kernel/invoke/options.ts";
import { entryOf } from "../../kernel/invoke/record.ts";
import { hiddenIn } from "../../kernel/schema/conceal.ts";
import { SkillcellError } from "../../model/errors.ts";
import type { Result } from "../../model/result.ts";
import { type Claim, makeRunsDue, type OpenCalls } from "../endings/open-calls.ts";
import type { DirectSkills } from "../registry/direct.ts";
import type { HoldingParts, Row } from "./held-calls.ts";
import { rowOfCall, spent, updateRow } from "./rows.ts";

export type Watching = Pick<InvokeOptions, "signal" | "onProgress">;

export interface RunningParts extends HoldingParts {
  direct: DirectSkills;
  openCalls: OpenCalls;
  invoke(call: Call, input: unknown): Promise<Result>;
  /** What calls are refused with, once the runtime is closing. */
  closed(): SkillcellError | undefined;
}

/** Runs a held call, and returns its row with the outcome. `before` is what the row goes back to if the call never begins. */
export async function runApproved(
  { row, claim, before, watching }: { row: Row; claim: Claim; before: Partial<Row>; watching: Watching },
  parts: RunningParts,
  changed: (row: Row) => void,
): Promise<Row> {
  const held = row.call;
  const { session, subject, traceId, parentId, timeoutMs, files, digest, pin, workflows, timeZone, bounds } =
    held;
  const callee = row.package
    ? parts.direct.restore(row.package, held.operation, held.config, held.secrets)
    : held.skill;
  const caller = {
    tenant: row.tenant,
    user: row.user_id,
    session,
    subject,
    tokenId: row.token_id ?? undefined,
  };
  const options = { ...watching, ...caller, traceId, parentId, timeoutMs, files, timeZone, bounds };
  const clearance = { approvalId: row.id, digest, config: JSON.stringify(held.config), workflows, pin };
  const call = new Call(callee, options, row.call_id, clearance);
  call.hidden = new Set([...hiddenIn(held.input, held.redactedInput), ...(held.hidden ?? [])]);
  changed(row);
  const { openCalls, store, vault, closed } = parts;
  let unused: SkillcellError | undefined;
  let after: Row | undefined;
  // A call that never began, because the host was closing or had no room, has not used its approval.
  claim.isUnused = ({ status, error, meta }) => {
    const crowded = error?.code === "overloaded" && !error.source && !call.effects;
    if (status === "retryable" && call.deadline === 0 && !meta.runId)
      unused = closed() ?? (crowded ? noRoom() : undefined);
    return unused !== undefined;
  };
  claim.ties.push(async (trx, result) => {
    after = await updateRow(trx, vault, row, unused ? before : { state: "done", result, ...spent(held) });
    if (held.runId && !unused && result.status !== "pending") await makeRunsDue(trx, row.call_id);
  });
  openCalls.bind(call, claim);
  const result = await parts.invoke(call, held.input);
  // A host that is closing refuses a call without a record.
  if (!claim.ended) await openCalls.end(call, entryOf("call", call), result);
  if (after && unused) {
    changed(after);
    throw unused;
  }
  return after?.result === result
    ? after
    : { ...((await rowOfCall(store.db, vault, row.call_id)) ?? row), result };
}

function noRoom(): SkillcellError {
  return new SkillcellError("overloaded", "The host had no room to run the call, which is still pending.", {
    hint: "Approve it again shortly.",
    retryAfterMs: 1000,
  });
}
