import * as z from "zod";
import { access, anyObject, count, flag, shape, shapes, text, texts, time } from "./shapes.ts";

const { Approval, AuditRecord, Breaker, Deletion, Figures, File, Key, Listing, Package } = shapes;
const { Rating, Release, Review, Skill, Subscription, Tenant, Token, Version } = shapes;
const { Batch, Conversation, ConversationListing, FoundSkill, Graph, Result, Run, RunListing } = shapes;
const { Schedule, Secret, Tool, Turn } = shapes;

const listOf = (item: z.ZodType): z.ZodType =>
  shape({ items: z.array(item), next: text.optional().describe("Pass it as `after` for the next page.") });
const availability = shape({ name: text, tenant: text, unavailable: flag });
const versions = z.array(Version);

/** What a success holds, by route, for the OpenAPI document. A route that answers a call's result says so itself. */
export const answers: Record<string, z.ZodType> = {
  "GET /healthz": shape({ status: z.literal("ok") }),
  "GET /v1/whoami": Token.extend({ serverVersion: text }),
  "POST /v1/files": File.extend({ files: z.array(File), expiresAt: time }),
  "POST /v1/calls/{callId}/feedback": Rating,
  "GET /v1/feedback": listOf(Rating),

  "GET /v1/approvals": listOf(Approval),
  "GET /v1/approvals/{approvalId}": Approval,
  "POST /v1/approvals/{approvalId}/approve": Approval,
  "POST /v1/approvals/{approvalId}/reject": Approval,

  "GET /v1/skills": listOf(Skill),
  "GET /v1/skills/{skill}": Skill.extend({ capabilities: texts, manifest: anyObject, versions }),
  "DELETE /v1/skills/{skill}": shape({ name: text, tenant: text, version: text }),
  "POST /v1/installs/review": Review,
  "POST /v1/installs": Review,
  "POST /v1/skills/{skill}/configure": Review,
  "POST /v1/skills/{skill}/canary": Release,
  "POST /v1/skills/{skill}/promote": Release,
  "POST /v1/skills/{skill}/rollback": Release,
  "GET /v1/releases": listOf(Release),
  "POST /v1/skills/{skill}/unavailable": availability,
  "POST /v1/skills/{skill}/available": availability,
  "GET /v1/breakers": listOf(Breaker),
  "POST /v1/skills/{skill}/reset-breaker": shape({ name: text, reset: flag }),

  "POST /v1/packages": Package.extend({ changed: flag }),
  "GET /v1/packages": listOf(shape({ name: text, access, versions: count, publishedAt: time })),
  "GET /v1/packages/{skill}": listOf(Version),
  "POST /v1/packages/{skill}/deprecate": Package,
  "POST /v1/packages/{skill}/revoke": Package,
  "POST /v1/packages/{skill}/access": shape({ name: text, access }),
  "POST /v1/packages/{skill}/approve": Subscription,
  "POST /v1/packages/{skill}/refuse": Subscription,
  "GET /v1/subscribers": listOf(Subscription),

  "GET /v1/marketplace": listOf(Listing),
  "GET /v1/marketplace/{skill}": Listing.extend({ versions }),
  "POST /v1/marketplace/{skill}/subscribe": Subscription,
  "POST /v1/marketplace/{skill}/withdraw": Subscription,
  "GET /v1/subscriptions": listOf(Subscription),

  "GET /v1/keys": listOf(Key),
  "POST /v1/keys": Key,
  "POST /v1/keys/rotate": Key,
  "POST /v1/keys/{fingerprint}/retire": Key,
  "POST /v1/keys/{fingerprint}/revoke": Key,

  "GET /v1/tokens": listOf(Token),
  "POST /v1/tokens": Token.extend({ token: text }),
  "DELETE /v1/tokens/{id}": Token,
  "GET /v1/tenants": listOf(Tenant),
  "GET /v1/tenants/{tenant}": Tenant.extend({ effective: anyObject }),
  "PUT /v1/tenants/{tenant}/policy": Tenant,
  "DELETE /v1/tenants/{tenant}": Deletion,
  "DELETE /v1/tenants/{tenant}/users/{user}": Deletion,
  "GET /v1/quotas": listOf(shape({ quota: text, used: z.number(), limit: count.nullable() })),

  "GET /v1/audit": listOf(AuditRecord),
  "GET /v1/traces/{traceId}": listOf(AuditRecord),
  "GET /v1/audit/checkpoint": shape({ seq: count, hash: text, at: time, signature: text, publicKey: text }),
  "POST /v1/audit/verify": shape({
    ...{ ok: flag, records: count, erased: count, pruned: count, checkpoints: count },
    fault: shape({ seq: count, problem: text, message: text, hint: text }).optional(),
  }),
  "GET /v1/stats": shape({ total: Figures.nullable(), rows: z.array(Figures), neverUsed: texts }),

  "GET /v1/secrets": listOf(Secret.extend({ updatedAt: time })),
  "PUT /v1/secrets/{name}": Secret,
  "DELETE /v1/secrets/{name}": shape({ removed: z.literal(true) }),

  "GET /v1/search": shape({ items: z.array(FoundSkill) }),
  "GET /v1/tools": shape({ items: z.array(Tool) }),
  "POST /v1/tools/execute": shape({
    output: text.describe("The content of the tool message."),
    result: Result.optional(),
  }),
  "POST /v1/chat": Turn,
  "POST /v1/conversations/{id}/resume": Turn,
  "GET /v1/conversations": listOf(ConversationListing),
  "GET /v1/conversations/{id}": Conversation,
  "DELETE /v1/conversations/{id}": shape({ deleted: text }),

  "GET /v1/workflows/{skill}/graph": Graph,
  "GET /v1/runs": listOf(RunListing),
  "GET /v1/runs/{runId}": Run,
  "POST /v1/runs/{runId}/cancel": Run,
  "POST /v1/runs/{runId}/retry": Run,
  "GET /v1/batches": listOf(Batch),
  "GET /v1/batches/{batchId}": Batch,
  "POST /v1/batches/{batchId}/cancel": Batch,
  "GET /v1/schedules": listOf(Schedule),
  "PUT /v1/schedules/{name}": Schedule,
  "DELETE /v1/schedules/{name}": Schedule,
};
