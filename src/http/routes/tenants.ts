import * as z from "zod";
import { SkillcellError } from "../../model/errors.ts";
import type { PolicyInput } from "../../model/policy.ts";
import type { Exchange } from "../exchange.ts";
import { type Route, route } from "../route.ts";
import { oneTenant, paging, tenantOf } from "../scope.ts";

/** To a tenant's admin, other tenants do not exist. */
function named(exchange: Exchange): string {
  const { tenant, operator } = exchange.principal;
  if (operator || exchange.param("tenant") === tenant) return exchange.param("tenant");
  throw new SkillcellError("not_found", "There is no such tenant.", {
    hint: "GET /v1/whoami names the token's own.",
  });
}

export const tenantRoutes: Route[] = [
  route({
    method: "GET",
    path: "/v1/tenants",
    summary: "All tenants",
    who: ["operator"],
    query: z.strictObject(paging),
    handle: ({ runtime, query }) => runtime.tenants.list(query),
  }),
  route({
    method: "GET",
    path: "/v1/tenants/{tenant}",
    summary: "A tenant, its own policy, and the limits that apply to it",
    who: ["admin"],
    async handle(exchange) {
      const { tenants } = exchange.runtime;
      const { maxPermission, limits, quotas, retention } = (await tenants.get(named(exchange))).policy;
      return {
        ...(await tenants.show(named(exchange))),
        effective: { maxPermission, limits, quotas, retention },
      };
    },
  }),
  route({
    method: "PUT",
    path: "/v1/tenants/{tenant}/policy",
    summary: "Replace a tenant's policy, which can only narrow the operator's",
    who: ["admin"],
    body: z.strictObject({
      policy: z.union(
        [z.record(z.string(), z.unknown()), z.string(), z.null()],
        "an object, YAML text, or null",
      ),
    }),
    handle(exchange) {
      const { runtime, body, principal: actor } = exchange;
      return runtime.tenants.setPolicy(named(exchange), body.policy as PolicyInput | string | null, {
        actor,
      });
    },
  }),
  route({
    method: "DELETE",
    path: "/v1/tenants/{tenant}",
    summary: "Delete a tenant with all its data",
    who: ["operator"],
    handle: (exchange) => exchange.runtime.tenants.delete(named(exchange), { actor: exchange.principal }),
  }),
  route({
    method: "DELETE",
    path: "/v1/tenants/{tenant}/users/{user}",
    summary: "Delete a user with all their data and tokens",
    who: ["admin"],
    async handle(exchange) {
      const { runtime, principal } = exchange;
      const [tenant, user] = [named(exchange), exchange.param("user")];
      await runtime.tokens.checkReach(principal, { tenant, user });
      return runtime.tenants.deleteUser(tenant, user, { actor: principal });
    },
  }),
  route({
    method: "GET",
    path: "/v1/quotas",
    summary: "The tenant's quotas and their use",
    who: ["admin"],
    query: z.strictObject(oneTenant),
    handle: async (exchange) => ({ items: await exchange.runtime.quotas.usage(tenantOf(exchange)) }),
  }),
];
