import type { Audit } from "../audit/audit.ts";
import {
  type Acting,
  checkLabel,
  checkTenant,
  defaultTenant,
  defaultUser,
  type Owner,
} from "../model/owner.ts";
import type { Db } from "../store/schema.ts";
import type { Store } from "../store/store.ts";
import type { Vault } from "../store/vault.ts";
import { everyTenant } from "./target.ts";

export interface Services {
  store: Store;
  vault: Vault;
  audit: Audit;
}

/** Checked before a change, so that none is made that cannot be recorded. */
export function actorOf({ actor }: Acting, tenant: string = defaultTenant): Owner {
  if (actor) return { tenant: checkTenant(actor.tenant), user: checkLabel("actor", actor.user) };
  return { tenant: tenant === everyTenant ? defaultTenant : tenant, user: defaultUser };
}

/** A tenant exists from its first mention. */
export async function mentionTenant(db: Db, tenant: string): Promise<void> {
  if (tenant === everyTenant) return;
  await db
    .insertInto("tenants")
    .values({ tenant, created_at: Date.now() })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}
