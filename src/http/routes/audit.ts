import { pipeline } from "node:stream/promises";
import * as z from "zod";
import { auditKinds } from "../../audit/entry.ts";
import { scoped } from "../../audit/filter.ts";
import { SkillcellError } from "../../model/errors.ts";
import { statuses } from "../../model/result.ts";
import { type Route, route } from "../route.ts";
import { anyTenants, flag, oneTenant, paging, targetOf, tenantOf } from "../scope.ts";

const time = z
  .union(
    [
      z.string().regex(/^\d+$/).transform(Number),
      z.union([z.iso.datetime({ offset: true }), z.iso.date()]).transform(Date.parse),
    ],
    "epoch milliseconds, a UTC day such as 2026-03-01, or an ISO time with its zone",
  )
  .optional();
const period = { from: time.describe("Included."), to: time.describe("Not included.") };
const text = z.string().optional();
const filter = {
  ...{ user: text, session: text, skill: text, traceId: text },
  status: z.enum(statuses).optional(),
  kind: z.enum(auditKinds).optional(),
  failed: flag.describe("Only records that are fatal or retryable."),
  denied: flag.describe("Only calls in which something was denied."),
  ...period,
  ...anyTenants,
};

export const auditRoutes: Route[] = [
  route({
    method: "GET",
    path: "/v1/audit",
    summary: "Audit records, newest first",
    who: ["admin"],
    query: z.strictObject({ ...filter, ...paging }),
    async handle(exchange) {
      const { runtime, query } = exchange;
      const { records, cursor } = await runtime.audit.query({
        ...query,
        ...targetOf(exchange),
        cursor: query.after,
      });
      return { items: records, next: cursor };
    },
  }),
  route({
    method: "GET",
    path: "/v1/audit/export",
    summary: "Audit records as JSON Lines, oldest first",
    who: ["admin"],
    query: z.strictObject(filter),
    produces: ["application/jsonl"],
    async handle(exchange) {
      const { runtime, query, outgoing, site } = exchange;
      const wanted = scoped({ ...query, ...targetOf(exchange) });
      outgoing.setTimeout(site.limits.sendMs).writeHead(200, {
        "content-type": "application/jsonl",
        "content-disposition": 'attachment; filename="audit.jsonl"',
        "cache-control": "no-store",
        "x-content-type-options": "nosniff",
      });
      await pipeline(runtime.audit.export(wanted), outgoing, { signal: exchange.signal });
    },
  }),
  route({
    method: "GET",
    path: "/v1/traces/{traceId}",
    summary: "The records of one trace, in the order in which they began",
    who: ["admin"],
    query: z.strictObject(oneTenant),
    async handle(exchange) {
      const items = await exchange.runtime.audit.trace(tenantOf(exchange), exchange.param("traceId"));
      if (items.length > 0) return { items };
      throw new SkillcellError("not_found", "There is no such trace.", {
        hint: "Use the traceId of an audit record.",
      });
    },
  }),
  route({
    method: "POST",
    path: "/v1/audit/verify",
    summary: "Check the whole chain",
    who: ["operator"],
    body: z.strictObject({ anchor: z.unknown().optional().describe("An earlier checkpoint.") }),
    handle: ({ runtime, body }) => runtime.audit.verify(body),
  }),
  route({
    method: "GET",
    path: "/v1/audit/checkpoint",
    summary: "A signed checkpoint, to keep elsewhere",
    who: ["operator"],
    handle: ({ runtime }) => runtime.audit.checkpoint(),
  }),
  route({
    method: "GET",
    path: "/v1/stats",
    summary: "Calls, success rate, latency, argument errors, denials and never-used skills",
    who: ["admin"],
    query: z.strictObject({
      by: z
        .enum(["skill", "version", "hour", "day"])
        .optional()
        .describe("How `rows` are grouped: by skill unless given."),
      skill: text,
      ...period,
      ...anyTenants,
    }),
    handle: (exchange) => exchange.runtime.stats({ ...exchange.query, ...targetOf(exchange) }),
  }),
];
