import "./node-version.ts";

export type { Agent } from "./agent/agent.ts";
export type { EvalCase } from "./agent/eval/corpus.ts";
export type { EvalReport } from "./agent/eval/evaluate.ts";
export type { AgentEvent, AgentSettings, ChatOptions, Selection, TurnResult } from "./agent/types.ts";
export type { AuditFilter, AuditQuery } from "./audit/filter.ts";
export type { AuditRecord } from "./audit/row.ts";
export type { Verification } from "./audit/verify.ts";
export { backup, moveStore, restore } from "./backup/lazy.ts";
export type { BackupReport, RestoreReport, StoreOptions } from "./backup/place.ts";
export type { RunningServer, ServeOptions } from "./http/server.ts";
export type { Runtime, RuntimeOptions } from "./library.ts";
export { type ErrorCode, SkillcellError } from "./model/errors.ts";
export type { Manifest } from "./model/manifest.ts";
export type { Policy, PolicyInput } from "./model/policy.ts";
export type { Result } from "./model/result.ts";
export { createRuntime } from "./option-names.ts";
export {
  generateKey,
  readPublicKey,
  readSigningKey,
  type SigningKey,
  writeKeyFiles,
} from "./package/keys.ts";
export { packSkill, writePackage } from "./package/lazy.ts";
export type { PackOptions } from "./package/pack.ts";
export { readPackage } from "./package/read.ts";
export type { PublicKey, VerifiedPackage } from "./package/types.ts";
export type { InstalledSkill } from "./registry/catalogue.ts";
export type { InstallOptions, InstallResult } from "./registry/installer.ts";
export type { Consent, Review } from "./registry/review.ts";
export type { SkillDetails } from "./registry/show.ts";
export type { Role, TokenInfo, TokenOptions } from "./registry/tokens.ts";
export type { TrustedKey } from "./registry/trust.ts";
export type { Approval } from "./runtime/held-calls.ts";
export type { InvokeOptions } from "./runtime/options.ts";
export type { Usage, UsageQuery } from "./runtime/usage.ts";
export type { Caller, FoundSkill, Listing } from "./search/finder.ts";
export { createSkillIndex } from "./search/lazy.ts";
export type { ModelSkill } from "./search/model-skill.ts";
export type {
  EmbeddingCache,
  IndexOptions,
  SearchableSkill,
  SearchHit,
  SearchOptions,
  SkillIndex,
} from "./search/types.ts";
export { skillWeight } from "./search/weight.ts";
export type { BatchOptions } from "./workflows/batch/batch.ts";
export type { Batch } from "./workflows/batch/batches.ts";
export type { WorkflowGraph } from "./workflows/describe.ts";
export type { RunDetails, RunListing } from "./workflows/run-view.ts";
export type { Schedule, ScheduleOptions } from "./workflows/schedules.ts";
