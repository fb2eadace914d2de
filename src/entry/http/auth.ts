import type { IncomingMessage } from "node:http";
import { SkillcellError } from "../../model/errors.ts";
import type { Principal } from "../../model/views/tokens.ts";
import type { Site } from "./exchange.ts";

export const metadataPath = "/.well-known/oauth-protected-resource";

/** The `WWW-Authenticate` header of a 401. With single sign-on, it tells a client where to find the provider. */
export function challenge({ sso }: Site, { url = "", headers }: IncomingMessage): string {
  const parts = ['realm="skillcell"'];
  if (sso) {
    const { url: own, settings } = sso.signOn;
    if (headers.authorization) parts.push('error="invalid_token"');
    if (settings.scope) parts.push(`scope="${settings.scope}"`);
    parts.push(`resource_metadata="${own}${metadataPath}${url.startsWith("/mcp") ? "/mcp" : ""}"`);
  }
  return `Bearer ${parts.join(", ")}`;
}

/** Returns or throws at once when the answer is cached. */
export function authenticate(
  { host, sso }: Site,
  { headers }: IncomingMessage,
): Principal | Promise<Principal> {
  const { authorization = "" } = headers;
  if (!/^bearer /i.test(authorization)) {
    const fault = /^(bearer)?$/i.test(authorization)
      ? "The request has no token."
      : "The Authorization header does not start with Bearer.";
    throw new SkillcellError("unauthenticated", fault, {
      hint: "Send `Authorization: Bearer TOKEN`. An admin makes one with `skillcell token create`.",
    });
  }
  const token = authorization.slice("bearer ".length).trimStart();
  const refreshing = host.store.changes.refresh();
  const judge = sso && !token.startsWith("skc_") ? sso.signOn : host.tokens;
  return refreshing ? refreshing.then(() => judge.authenticate(token)) : judge.authenticate(token);
}
