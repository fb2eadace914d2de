import type { SkillcellError } from "../../model/errors.ts";
import type { Result } from "../../model/result.ts";
import type { AuditEntry } from "../audit/entry.ts";
import type { Pin, ResolvedSkill } from "../package/resolved.ts";
import type { VerifiedPackage } from "../package/types.ts";
import type { Supplies } from "../scripts/system-view.ts";
import type { AdmittedCall, Call } from "./call.ts";
import type { Ending } from "./ending.ts";

/** Hears how a skill's code ended. Mostly there is nothing to wait for. */
export type Counting = (ending: Ending) => Promise<unknown> | undefined;

/** Quotas and breakers. They can refuse a call, and nothing else. */
export interface Rationing {
  /** Takes a place among the calls that run at a time, or throws. Returns the function that gives it back. */
  enter(call: AdmittedCall): () => void;
  /** Counts the call, or throws. Mostly there is nothing to wait for. */
  charge(call: AdmittedCall): Promise<void> | undefined;
  /** Called as the skill's code is about to run. */
  begin(call: AdmittedCall): Counting | undefined;
}

/** What is stored of a call, so that it has exactly one ending whatever becomes of its host. */
export interface Records {
  /** Commits the `start` record of a call that may have effects. */
  begin(call: AdmittedCall): Promise<void>;
  /** Resolves once it would survive a power loss that the call has begun an effect. */
  beforeEffect(call: AdmittedCall): Promise<void>;
  /** Commits its last record. If another host has already ended the call, it resolves to that result instead. */
  end(call: Call, entry: AuditEntry, result: Result): Promise<Result | undefined> | Promise<void>;
  /** Hears what the caller was told when `end` failed. */
  unrecorded(call: Call, result: Result, error: unknown): void;
  /** Hears that the store's disk is full, and returns what to tell the caller. */
  unwritable(cause: unknown): SkillcellError;
}

/** All that a call asks of the features built on it. None of them can give it more than its grant. */
export interface CallFeatures {
  /** Chooses among the verified packages that the tenant has installed. */
  resolver: {
    resolve(tenant: string, name: string, pin: Pin, range?: string): ResolvedSkill | Promise<ResolvedSkill>;
  };
  rationing: Rationing;
  records: Records;
  /** Finds the interpreter of a package's scripts, and installs its pinned dependencies. */
  supply(pkg: VerifiedPackage): Promise<Supplies>;
  /** Stores a call until a person decides it. */
  hold(call: AdmittedCall): Promise<Ending>;
  /** Each step comes back as a call of its own. */
  runWorkflow(call: AdmittedCall): Promise<Ending>;
}
