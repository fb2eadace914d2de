import { setTimeout as sleep } from "node:timers/promises";
import { LiveTable } from "../../../sandbox/protocol/live-table.ts";
import { SkillcellError } from "../../model/errors.ts";
import { instructionsOperation, levelAllows, runOperation } from "../../model/manifest.ts";
import { codeSkill } from "../../model/names.ts";
import type { Result } from "../../model/result.ts";
import { ConnectionLost, isDiskFull } from "../../store/failures.ts";
import type { Store } from "../../store/store.ts";
import type { AuditEntry } from "../audit/entry.ts";
import type { Broker } from "../capabilities/broker.ts";
import type { ResolvedSkill } from "../package/resolved.ts";
import { isRevoked, revoked } from "../package/trust.ts";
import { packagePaths } from "../package/types.ts";
import { beingDeleted, isLeaving, type Tenants } from "../policy/tenants.ts";
import type { Pool } from "../runners/pool.ts";
import { invalidInput } from "../schema/validators.ts";
import { type AdmittedCall, type Call, type Clearance, callerLeft } from "./call.ts";
import { afterEffects, asTold, type Ending, refusal } from "./ending.ts";
import { checkResult, execute } from "./execute.ts";
import type { CallFeatures } from "./features.ts";
import { type Log, tell } from "./log.ts";
import type { Plan, Plans } from "./plans.ts";
import { endEntryOf, resultOf } from "./record.ts";
import type { Sessions } from "./sessions.ts";
import type { Snapshot } from "./snapshot.ts";
import { checkInput, readGivenFiles } from "./values.ts";
import type { Within } from "./within.ts";

export interface InvokerParts extends CallFeatures {
  store: Store;
  tenants: Tenants;
  sessions: Sessions;
  plans: Plans;
  pool: Pool;
  broker: Broker;
  log: Log;
}

function hearAbort(call: Call): void {
  if (call.options.signal?.reason === callerLeft && (call.effects || call.outlivesCaller)) return;
  call.stop(new SkillcellError("cancelled", "The caller cancelled the call."));
}

/** The one path that every call takes, from whichever entry point. */
export class Invoker {
  readonly live = new LiveTable<Call, Call>();
  /** They hear each call's record once it is committed. */
  readonly observers = new Set<(entry: AuditEntry) => void>();
  /** Set when the runtime closes; new calls then get it. */
  closed: SkillcellError | undefined;
  readonly #parts: InvokerParts;

  constructor(parts: InvokerParts) {
    this.#parts = parts;
  }

  /** Never rejects. */
  async invoke(call: Call, input: Snapshot): Promise<Result> {
    if (this.closed) return resultOf(call, refusal(this.closed));
    const { signal } = call.options;
    const cancel = signal && ((): void => hearAbort(call));
    this.live.set(call, call);
    call.options.within?.begun(call);
    let ending: Ending;
    try {
      call.identify();
      if (signal?.aborted) hearAbort(call);
      if (cancel) signal.addEventListener("abort", cancel);
      ending = await this.#admit(call, input);
    } catch (error) {
      if (error instanceof SkillcellError && typeof call.callee === "string") call.barred = error.about;
      // Its key could not be read. A final refusal could belie what the key's first call did.
      const unread = error instanceof SkillcellError && typeof input !== "string" && input.retryable;
      ending = this.refusalFor(call, unread ? input : error);
    }
    // Another host may have deleted the user while the call wrote. This host must hear that before it forgets the call.
    if (call.effects) await this.#parts.store.changes.refresh()?.catch(() => {});
    if (cancel) signal.removeEventListener?.("abort", cancel);
    ending = asTold(call, ending);
    try {
      const result = resultOf(call, ending);
      const entry = endEntryOf(call, ending, result);
      const instead = await this.#parts.records.end(call, entry, result);
      if (instead) return instead;
      tell(this.#parts.log, call.options.onRecord, entry);
      for (const observer of this.observers) tell(this.#parts.log, observer, entry);
      return result;
    } catch (error) {
      // No result leaves without its record.
      const ending = this.refusalFor(call, error);
      const result = resultOf(call, call.unrepeatable ? afterEffects(ending) : ending);
      this.#parts.records.unrecorded(call, result, error);
      return result;
    } finally {
      this.live.delete(call);
    }
  }

  /** Refuses new calls, and resolves when none is left. Those that outlast `graceMs` are stopped. */
  async drain(graceMs: number): Promise<void> {
    const closed = new SkillcellError("unavailable", "The runtime is shutting down.", { retryAfterMs: 1000 });
    this.closed = closed;
    const stopAt = Date.now() + graceMs;
    while (this.live.size > 0) {
      if (Date.now() >= stopAt) for (const call of this.live.values()) call.stop(closed);
      await sleep(5);
    }
  }

  /** Only a SkillcellError is fit for a caller to read. */
  refusalFor(call: Call, error: unknown): Ending {
    if (error instanceof ConnectionLost)
      this.#parts.log.error({ err: error, callId: call.id }, error.message);
    if (error instanceof SkillcellError) return refusal(error);
    if (isDiskFull(error)) return refusal(this.#parts.records.unwritable(error));
    this.#parts.log.error({ err: error, callId: call.id }, "A call failed in the host");
    const hint = `The host's log has the cause, under call ${call.id}.`;
    return refusal(
      new SkillcellError("internal", "The host could not serve the call.", { hint, retryable: true }),
    );
  }

  async #admit(call: Call, input: Snapshot): Promise<Ending> {
    const { store, tenants, sessions, resolver, plans, rationing, broker } = this.#parts;
    const { callee, options, clearance } = call;
    // Each stage answers from a cache nearly always, and an `await` of a plain value would cost more than it does.
    const refreshing = store.changes.refresh();
    if (refreshing) await refreshing;
    call.seenAt = store.changes.generation;
    const home = tenants.get(call.tenant);
    call.home = home instanceof Promise ? await home : home;
    const { policy, leaving } = call.home;
    if (leaving && isLeaving(leaving, call.user)) {
      // This call's record may be written after the user's records were erased, so it must not name the user.
      Object.assign(call, { user: "(erased)", sessionId: undefined });
      throw beingDeleted();
    }
    if (call.sessionId !== undefined) {
      const session = sessions.open(call, call.sessionId, policy.retention.sessionMs, call.at);
      call.session = session instanceof Promise ? await session : session;
    }
    call.pin = clearance?.pin ??
      options.within?.pin ??
      call.session ?? { generation: store.changes.generation, key: call.id };

    const installed = typeof callee !== "object" || callee === null;
    const found = installed ? resolver.resolve(call.tenant, callee, call.pin, options.range) : callee.check();
    const skill = found instanceof Promise ? await found : found;
    if (clearance) await checkClearance(clearance, skill, store);
    const plan = plans.get(skill, policy, installed);
    call.plan = plan;
    if (options.within) checkCeiling(plan, options.within);
    call.inputJson = checkInput(input, plan.grant.limits);
    call.input = JSON.parse(call.inputJson);

    const leave = rationing.enter(call as AdmittedCall);
    try {
      const charging = rationing.charge(call as AdmittedCall);
      if (charging) await charging;
      const checking = plan.input.check(call.input, call);
      const checked = checking instanceof Promise ? await checking : checking;
      if ("issues" in checked) throw invalidInput(checked.issues);
      call.input = checked.value;
      if (checked.changed) call.inputJson = JSON.stringify(checked.value);
      if (options.files)
        call.files = await readGivenFiles(options.files, call, broker.files, plan.grant.limits);
      if (call.stopped) throw call.stopped;
      const held = plan.grant.needsApproval && !clearance;
      if (options.within && (held || plan.grant.mayHaveEffects)) await options.within.commit(call);
      if (held) return await this.#parts.hold(call as AdmittedCall);
      if (skill.package.manifest.kind !== "workflow") return await this.#run(call as AdmittedCall);
    } finally {
      leave();
    }
    // A workflow gives up its place, or enough of them would leave none for their own steps.
    return this.#parts.runWorkflow(call as AdmittedCall);
  }

  async #run(call: AdmittedCall): Promise<Ending> {
    const { records, pool, rationing } = this.#parts;
    const { skill, grant } = call.plan;
    const { manifest } = skill.package;
    if (
      (manifest.kind === "instructions" &&
        !(manifest.runtime === "script" && skill.operation === runOperation)) ||
      (skill.operation === instructionsOperation && skill.package.files.has(packagePaths.instructions))
    ) {
      const { readInstructions } = await import("../package/instructions.ts");
      const refusal =
        manifest.runtime === "script"
          ? (await import("./script.ts")).scriptRefusal(call.tenant, call.home.policy, await pool.jail())
          : undefined;
      const read = readInstructions(skill.package, (call.input as { file?: string }).file, refusal?.message);
      return checkResult(call, JSON.stringify(read));
    }
    if (grant.mayHaveEffects) {
      await records.begin(call);
      call.beforeEffect = () => records.beforeEffect(call);
    }
    const count = rationing.begin(call);
    let ending: Ending;
    try {
      ending = await execute(call, this.#parts);
    } catch (error) {
      ending = this.refusalFor(call, error);
    }
    const counting = count?.(ending);
    if (counting) await counting;
    return ending;
  }
}

/** A held call runs only as it was when it was agreed to. */
async function checkClearance(clearance: Clearance, skill: ResolvedSkill, store: Store): Promise<void> {
  if (
    clearance.digest !== skill.package.digest ||
    (clearance.config && clearance.config !== JSON.stringify(skill.config))
  ) {
    throw new SkillcellError("conflict", "The skill changed after the call was made.", {
      hint: "Call it again.",
    });
  }
  for (const workflow of clearance.workflows ?? [])
    if (await isRevoked(store.db, workflow)) throw revoked(workflow);
}

/** An upgrade of a step's skill must not raise what the workflow was agreed to do. */
function checkCeiling({ skill, grant }: Plan, { ceiling, workflows }: Within): void {
  if (levelAllows(ceiling, grant.level)) return;
  if (workflows.length === 1 && workflows[0]?.fullName === codeSkill)
    throw new SkillcellError("denied", `${skill.name} is dangerous, and is not offered to this model.`);
  const message = `${skill.name} needs the ${grant.level} level, and the workflow was installed at ${ceiling}.`;
  throw new SkillcellError("denied", message, { hint: "Install the workflow again to agree to that." });
}
