import { checkChoice, checkNote } from "../model/arguments.ts";
import { SkillcellError } from "../model/errors.ts";
import type { Level } from "../model/manifest.ts";
import { type Acting, checkTenant, defaultTenant } from "../model/owner.ts";
import { type Page, type Paging, page } from "../model/paging.ts";
import type { Db, Tables } from "../store/schema.ts";
import { Feedback } from "./feedback.ts";
import { removeInstall } from "./history.ts";
import { listedName, publishedName } from "./lookup.ts";
import { type AsPublisher, namespaceOf } from "./publishing.ts";
import { actorOf, mentionTenant } from "./services.ts";
import { describeVersions, type VersionDetails } from "./show.ts";
import { isUsable } from "./stored-package.ts";
import { allVersions, getVersion, manifestOf } from "./versions.ts";

export const accessKinds = ["public", "request", "unlisted"] as const;
export type Access = (typeof accessKinds)[number];
export const subscriptionStates = ["requested", "approved", "refused", "withdrawn"] as const;
export type SubscriptionState = (typeof subscriptionStates)[number];

export interface Subscription {
  name: string;
  tenant: string;
  state: SubscriptionState;
  /** The subscriber's message, or the reason of the decision. */
  note: string;
  at: number;
}

export interface Listing {
  name: string;
  version: string;
  description: string;
  publisher: string;
  permission: Level;
  tags: string[];
  access: Access;
  deprecated: boolean;
  revoked: boolean;
  /** Over all tenants; null until it has been called or rated. */
  quality: number | null;
  subscription: SubscriptionState | null;
}

type ForTenant = Acting & { tenant?: string };
type Decision = AsPublisher & { reason?: string };

function present({ skill: name, tenant, state, note, at }: Tables["subscriptions"]): Subscription {
  return { name, tenant, state: state as SubscriptionState, note, at };
}

async function relation(
  db: Db,
  tenant: string,
  skill: string,
): Promise<Pick<Listing, "access" | "subscription">> {
  const listing = await db
    .selectFrom("listings")
    .select("access")
    .where("skill", "=", skill)
    .executeTakeFirst();
  const subscription = await db
    .selectFrom("subscriptions")
    .select("state")
    .where((eb) => eb.and({ tenant, skill }))
    .executeTakeFirst();
  return {
    access: (listing?.access ?? "unlisted") as Access,
    subscription: (subscription?.state ?? null) as SubscriptionState | null,
  };
}

async function save(
  trx: Db,
  tenant: string,
  skill: string,
  state: string,
  note: string,
): Promise<Subscription> {
  const change = { state, note, at: Date.now() };
  const row = { tenant, skill, publisher: skill.slice(0, skill.indexOf("/")), ...change };
  await trx
    .insertInto("subscriptions")
    .values(row)
    .onConflict((conflict) => conflict.columns(["tenant", "skill"]).doUpdateSet(change))
    .execute();
  return present(row);
}

/** Skills that teams offer each other, with their users' feedback. */
export class Marketplace extends Feedback {
  /** A published skill is unlisted until this is called. Approved subscriptions outlast a change. */
  async setAccess(
    name: string,
    access: Access,
    options: AsPublisher = {},
  ): Promise<{ name: string; access: Access }> {
    const actor = actorOf(options);
    checkChoice("access", access, accessKinds);
    const skill = await this.services.store.changes.commit(async (trx) => {
      const skill = await publishedName(trx, name, namespaceOf(options));
      await trx.deleteFrom("listings").where("skill", "=", skill).execute();
      if (access !== "unlisted") await trx.insertInto("listings").values({ skill, access }).execute();
      return skill;
    });
    await this.services.audit.admin(actor, "marketplace.access", { name: skill, access });
    return { name: skill, access };
  }

  /** The listed skills, each with this tenant's subscription. */
  async listings(options: Paging & { tenant?: string } = {}): Promise<Page<Listing>> {
    const tenant = checkTenant(options.tenant ?? defaultTenant);
    const listed = this.services.store.db.selectFrom("listings").select("skill").orderBy("skill");
    const { items, ...rest } = await page<{ skill: string }>(
      options,
      ({ skill }) => skill,
      (after, count) => listed.where("skill", ">", after).limit(count).execute(),
    );
    return { items: await Promise.all(items.map(({ skill }) => this.#listing(tenant, skill))), ...rest };
  }

  /** A skill that the tenant can see, with its versions. */
  async show(tenant: string, name: string): Promise<Listing & { versions: VersionDetails[] }> {
    const { db } = this.services.store;
    const skill = await listedName(db, checkTenant(tenant), name);
    return {
      ...(await this.#listing(tenant, skill)),
      versions: describeVersions(await allVersions(db, skill)),
    };
  }

  /** Approved at once for a public skill; else its publisher decides. */
  async subscribe(name: string, options: ForTenant & { message?: string } = {}): Promise<Subscription> {
    const tenant = checkTenant(options.tenant ?? defaultTenant);
    const actor = actorOf(options, tenant);
    const message = checkNote("message", options.message);
    const subscription = await this.services.store.changes.commit(async (trx) => {
      const skill = await listedName(trx, tenant, name);
      const state = entitles(tenant, skill, await relation(trx, tenant, skill)) ? "approved" : "requested";
      await mentionTenant(trx, tenant);
      return save(trx, tenant, skill, state, message);
    });
    await this.services.audit.admin(actor, "marketplace.subscribe", { ...subscription });
    return subscription;
  }

  approve(name: string, tenant: string, options: Decision = {}): Promise<Subscription> {
    return this.#decide(name, tenant, "approved", options);
  }

  /** Refuses a request, or takes an approval back, which also uninstalls the tenant's own install. */
  refuse(name: string, tenant: string, options: Decision = {}): Promise<Subscription> {
    return this.#decide(name, tenant, "refused", options);
  }

  /** The tenant ends its request or its subscription. The latter also uninstalls its own install. */
  async withdraw(name: string, options: ForTenant & { reason?: string } = {}): Promise<Subscription> {
    const tenant = checkTenant(options.tenant ?? defaultTenant);
    const skill = await listedName(this.services.store.db, tenant, name);
    return this.#decide(skill, tenant, "withdrawn", { ...options, actor: actorOf(options, tenant) });
  }

  /** A tenant's subscriptions, or the requests to a publisher. */
  subscriptions(
    options: Paging & { tenant?: string; publisher?: string; state?: SubscriptionState } = {},
  ): Promise<Page<Subscription>> {
    return page<Subscription>(
      options,
      ({ tenant, name }) => `${tenant} ${name}`,
      async (after, count) => {
        const filter = {
          tenant: options.tenant === undefined ? undefined : checkTenant(options.tenant),
          publisher: namespaceOf(options),
          state:
            options.state === undefined ? undefined : checkChoice("state", options.state, subscriptionStates),
        };
        const [tenant = "", skill = ""] = after.split(" ");
        const rows = await this.services.store.db
          .selectFrom("subscriptions")
          .selectAll()
          .where((eb) => eb.and(filter))
          .where((eb) => eb(eb.refTuple("tenant", "skill"), ">", eb.tuple(tenant, skill)))
          .orderBy("tenant")
          .orderBy("skill")
          .limit(count)
          .execute();
        return rows.map(present);
      },
    );
  }

  /** The full name of a skill that this tenant's admin may install. Throws for any other. */
  async checkEntitled(tenant: string, name: string): Promise<string> {
    const { db } = this.services.store;
    const skill = await listedName(db, checkTenant(tenant), name);
    const found = await relation(db, tenant, skill);
    if (entitles(tenant, skill, found)) return skill;
    throw new SkillcellError("denied", `Tenant ${tenant} has no approved subscription to ${skill}.`, {
      hint:
        found.subscription === "requested"
          ? "Its publisher has yet to decide on the request."
          : "Subscribe to it, and its publisher will be asked.",
    });
  }

  async #listing(tenant: string, skill: string): Promise<Listing> {
    const { db } = this.services.store;
    const row = await getVersion(db, skill);
    const { version, description, permission, tags } = manifestOf(row);
    const flags = { deprecated: row.deprecated !== null, revoked: !isUsable(row) };
    const quality = (await this.quality()).get(skill) ?? null;
    const about = { name: skill, version, description, publisher: row.publisher, permission, tags };
    return { ...about, ...flags, quality, ...(await relation(db, tenant, skill)) };
  }

  async #decide(
    name: string,
    tenant: string,
    state: SubscriptionState,
    options: Decision,
  ): Promise<Subscription> {
    const actor = actorOf(options);
    const reason = checkNote("reason", options.reason);
    const decided = await this.services.store.changes.commit(async (trx) => {
      const skill = await publishedName(trx, name, namespaceOf(options));
      const { access, subscription } = await relation(trx, checkTenant(tenant), skill);
      if (access === "public" && state === "refused") {
        throw new SkillcellError("conflict", `${skill} is public, so every tenant may install it.`, {
          hint: "Set its access to `request` first.",
        });
      }
      if (subscription === null || subscription === "withdrawn") {
        throw new SkillcellError("not_found", `Tenant ${tenant} has no subscription to ${skill}.`, {
          hint: "The list of subscriptions shows the open requests.",
        });
      }
      if (subscription === "approved" && state !== "approved") await removeInstall(trx, tenant, skill);
      return save(trx, tenant, skill, state, reason);
    });
    await this.services.audit.admin(actor, `marketplace.${state}`, { ...decided });
    return decided;
  }
}

function entitles(tenant: string, skill: string, found: Pick<Listing, "access" | "subscription">): boolean {
  if (found.subscription === "approved" || skill.startsWith(`${tenant}/`)) return true;
  return found.access === "public";
}
