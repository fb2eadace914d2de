import * as z from "zod";
import { packageLimits } from "../../package/format.ts";
import { accessKinds } from "../../registry/marketplace.ts";
import { publishedSkills } from "../../registry/publishing.ts";
import { type Route, route } from "../route.ts";
import { asPublisher, paging } from "../scope.ts";
import { framingBytes, readOneFile } from "../uploads.ts";

const version = z.string();
const reason = z.string().optional();

export const packageRoutes: Route[] = [
  route({
    method: "POST",
    path: "/v1/packages",
    summary: "Publish a .skill file in the token's namespace",
    who: ["publisher"],
    accepts: ["application/octet-stream", "multipart/form-data"],
    maxBodyBytes: () => packageLimits.archiveBytes + framingBytes,
    status: 201,
    handle: async (exchange) =>
      exchange.runtime.registry.publish(await readOneFile(exchange), asPublisher(exchange)),
  }),
  route({
    method: "GET",
    path: "/v1/packages",
    summary: "The skills published in the token's namespace",
    who: ["publisher"],
    query: z.strictObject(paging),
    handle: (exchange) =>
      publishedSkills(exchange.runtime.internals.store.db, { ...exchange.query, ...asPublisher(exchange) }),
  }),
  route({
    method: "GET",
    path: "/v1/packages/{skill}",
    summary: "A published skill's versions, with their capability differences",
    who: ["publisher"],
    handle: async (exchange) => ({
      items: await exchange.runtime.registry.versions(exchange.skill, asPublisher(exchange)),
    }),
  }),
  route({
    method: "POST",
    path: "/v1/packages/{skill}/deprecate",
    summary: "Flag a version, which still runs",
    who: ["publisher"],
    body: z.strictObject({ version, reason, undo: z.boolean().optional() }),
    handle({ runtime, skill, body, principal }) {
      return runtime.registry.deprecate(skill, body.version, { ...body, ...asPublisher({ principal }) });
    },
  }),
  route({
    method: "POST",
    path: "/v1/packages/{skill}/revoke",
    summary: "Stop a version at once and for good, in every tenant",
    who: ["publisher"],
    body: z.strictObject({ version, reason }),
    handle({ runtime, skill, body, principal }) {
      return runtime.registry.revoke(skill, body.version, { ...body, ...asPublisher({ principal }) });
    },
  }),
  route({
    method: "POST",
    path: "/v1/packages/{skill}/access",
    summary: "List a skill in the marketplace, or take it off",
    who: ["publisher"],
    body: z.strictObject({ access: z.enum(accessKinds) }),
    handle: (exchange) =>
      exchange.runtime.marketplace.setAccess(exchange.skill, exchange.body.access, asPublisher(exchange)),
  }),
];
