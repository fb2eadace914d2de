import type { Runtime } from "../library.ts";
import type { Result } from "../model/result.ts";
import { escapeUnits } from "../model/text.ts";
import type { Approval } from "../runtime/held-calls.ts";
import { bullets, describePowers, quotation } from "./consent.ts";
import { indented, remark, time } from "./output.ts";
import { showProgress } from "./progress.ts";
import { confirm } from "./prompt.ts";
import { cancellable } from "./signals.ts";

/** Characters that show as nothing are spelled out: an approver must see all that would be sent. */
function exactly(value: unknown): string {
  const text = JSON.stringify(value ?? null, null, 2).replace(/[\p{Cf}\p{DI}\p{Zl}\p{Zp}]/gu, escapeUnits);
  return indented(text, "  ");
}

export function describeApproval(approval: Approval): string {
  const { skill, version, signer, state, approvers, needed, files, config } = approval;
  const until = state === "pending" ? ` until ${time(approval.expiresAt)}` : "";
  return [
    `${skill} ${version} (level: ${approval.permission})`,
    quotation(approval.description),
    `Key: ${signer.fingerprint}`,
    ...describePowers(approval),
    indented(`Called by ${approval.user} of tenant ${approval.tenant}; ${state}${until}.`, "", "    "),
    ...(needed > 1 ? [`It needs ${needed} approvers.`] : []),
    ...bullets("Approved by:", approvers),
    ...bullets(
      "Files:",
      files.map(({ name, size }) => `${name} (${size} bytes)`),
    ),
    ...(Object.keys(config).length > 0 ? ["Settings:", exactly(config)] : []),
    "Arguments:",
    exactly(approval.input),
  ].join("\n");
}

/** Approves as the local owner, or under a name, and returns what the caller now gets. */
export async function approve(runtime: Runtime, { id, tenant }: Approval, name?: string): Promise<Result> {
  const actor = name === undefined ? undefined : { tenant, user: name };
  const { state, needed, approvers, result } = await cancellable((signal) =>
    runtime.approvals.approve(id, { actor, signal, onProgress: showProgress }),
  );
  if (state === "pending") {
    remark(`${approvers.length} of ${needed} approvals are in. The next approver adds --as NAME.`);
  }
  return result;
}

/** Shows the local owner a call that waits, and carries out the answer. */
export async function askApproval(runtime: Runtime, id: string): Promise<Result> {
  const approval = await runtime.approvals.get(id);
  remark(`This call needs your approval.\n${describeApproval(approval)}`);
  if (await confirm(`Run ${approval.skill} once, with these arguments?`)) return approve(runtime, approval);
  return (await runtime.approvals.reject(id)).result;
}
