import * as z from "zod";
import { subscriptionStates } from "../../registry/marketplace.ts";
import { type Route, route } from "../route.ts";
import { asPublisher, oneTenant, paging, targetOf, tenantOf } from "../scope.ts";

const state = z.enum(subscriptionStates).optional();
const reason = z.string().optional();

const decision = (verdict: "approve" | "refuse", summary: string): Route =>
  route({
    method: "POST",
    path: `/v1/packages/{skill}/${verdict}`,
    summary,
    who: ["publisher"],
    body: z.strictObject({ tenant: z.string().describe("The subscriber."), reason }),
    handle: ({ runtime, skill, body, principal }) =>
      runtime.marketplace[verdict](skill, body.tenant, {
        reason: body.reason,
        ...asPublisher({ principal }),
      }),
  });

export const marketplaceRoutes: Route[] = [
  route({
    method: "GET",
    path: "/v1/marketplace",
    summary: "The skills that publishers offer, each with the tenant's subscription",
    who: ["caller", "approver", "publisher"],
    query: z.strictObject({ ...oneTenant, ...paging }),
    handle: (exchange) =>
      exchange.runtime.marketplace.listings({ ...exchange.query, tenant: tenantOf(exchange) }),
  }),
  route({
    method: "GET",
    path: "/v1/marketplace/{skill}",
    summary: "An offered skill, with its versions",
    who: ["caller", "approver", "publisher"],
    query: z.strictObject(oneTenant),
    handle: (exchange) => exchange.runtime.marketplace.show(tenantOf(exchange), exchange.skill),
  }),
  route({
    method: "POST",
    path: "/v1/marketplace/{skill}/subscribe",
    summary: "Subscribe to a public skill, or ask for access",
    who: ["admin"],
    query: z.strictObject(oneTenant),
    body: z.strictObject({ message: z.string().optional() }),
    handle: (exchange) =>
      exchange.runtime.marketplace.subscribe(exchange.skill, { ...exchange.body, ...targetOf(exchange) }),
  }),
  route({
    method: "POST",
    path: "/v1/marketplace/{skill}/withdraw",
    summary: "End a request or a subscription, which also uninstalls the skill",
    who: ["admin"],
    query: z.strictObject(oneTenant),
    body: z.strictObject({ reason }),
    handle: (exchange) =>
      exchange.runtime.marketplace.withdraw(exchange.skill, { ...exchange.body, ...targetOf(exchange) }),
  }),
  route({
    method: "GET",
    path: "/v1/subscriptions",
    summary: "The tenant's subscriptions",
    who: ["admin"],
    query: z.strictObject({ state, ...oneTenant, ...paging }),
    handle: (exchange) =>
      exchange.runtime.marketplace.subscriptions({ ...exchange.query, tenant: tenantOf(exchange) }),
  }),
  route({
    method: "GET",
    path: "/v1/subscribers",
    summary: "The subscriptions and requests to the token's namespace",
    who: ["publisher"],
    query: z.strictObject({ state, ...paging }),
    handle: (exchange) =>
      exchange.runtime.marketplace.subscriptions({ ...exchange.query, ...asPublisher(exchange) }),
  }),
  decision("approve", "Grant a tenant's request"),
  decision("refuse", "Refuse a tenant's request, or take an approval back"),
  route({
    method: "GET",
    path: "/v1/feedback",
    summary: "The ratings that the tenant's users gave a skill",
    who: ["admin"],
    query: z.strictObject({ skill: z.string(), ...oneTenant, ...paging }),
    handle: (exchange) =>
      exchange.runtime.marketplace.ratings(exchange.query.skill, {
        ...exchange.query,
        tenant: tenantOf(exchange),
      }),
  }),
];
