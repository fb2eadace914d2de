import { checkNote, checkNumber, invalid } from "../model/arguments.ts";
import { SkillcellError } from "../model/errors.ts";
import { checkLabel } from "../model/owner.ts";
import { type Page, type Paging, page } from "../model/paging.ts";
import type { Db } from "../store/schema.ts";
import {
  appendRelease,
  effectiveRelease,
  noCanary,
  openConfig,
  type Release,
  type ReleaseRow,
  removeInstall,
  shownConfig,
} from "./history.ts";
import { installedName, notInstalled, publishedName } from "./lookup.ts";
import { actorOf, type Services } from "./services.ts";
import { checkUsable, isUsable } from "./stored-package.ts";
import { describeTenant, everyTenant, type Target, tenantOf } from "./target.ts";
import { getVersion, manifestOf } from "./versions.ts";

export interface Availability {
  name: string;
  tenant: string;
  /** Stays true after a tenant lifts its own mark, if there is one for all tenants. */
  unavailable: boolean;
}

export function checkPercent(percent: unknown): number {
  if (typeof percent === "number" && percent >= 0 && percent <= 100) return percent;
  throw invalid("The canary's percentage is not valid.", "Use a number from 0 to 100.");
}

/** The release that this tenant may change: one for all tenants is changed only as such. */
export async function ownRelease(db: Db, tenant: string, written: string): Promise<ReleaseRow> {
  const skill = await installedName(db, tenant, written);
  const release = await effectiveRelease(db, tenant, skill);
  if (!release) throw notInstalled(tenant, skill);
  if (release.tenant === tenant) return release;
  throw new SkillcellError(
    "conflict",
    `${skill} is installed for all tenants, not by ${describeTenant(tenant)}.`,
    {
      hint: "Change it for all tenants, give this tenant its own install, or mark it unavailable here.",
    },
  );
}

export async function presentRelease({ store, vault }: Services, row: ReleaseRow): Promise<Release> {
  const { skill: name, tenant, generation, version, at } = row;
  const canary = row.canary_version ? { version: row.canary_version, percent: row.canary_percent } : null;
  const config = shownConfig(
    manifestOf(await getVersion(store.db, name, version)),
    openConfig(vault, row.config),
  );
  return { name, tenant, generation, version, config, canary, at };
}

function canaryOf({ skill, canary_version }: ReleaseRow): string {
  if (canary_version) return canary_version;
  throw new SkillcellError("conflict", `${skill} has no canary.`, {
    hint: "Start one by installing another version with a canary percentage.",
  });
}

/** Walks back through the versions that were stable before, so that a second rollback goes further back. */
async function rollbackTarget(trx: Db, current: ReleaseRow, version?: string): Promise<ReleaseRow> {
  const { tenant, skill } = current;
  for (let row = current; row.previous !== null; ) {
    const generation = row.previous;
    row = await trx
      .selectFrom("releases")
      .selectAll()
      .where((eb) => eb.and({ tenant, skill, generation }))
      .executeTakeFirstOrThrow();
    if (row.version !== (version ?? row.version) || row.version === current.version) continue;
    const standing = await getVersion(trx, skill, row.version);
    if (version !== undefined) checkUsable(standing);
    if (isUsable(standing)) return row;
  }
  const wanted = version === undefined ? "usable version" : `version ${version}`;
  throw new SkillcellError("conflict", `${skill} has no earlier ${wanted} to roll back to.`, {
    hint: "Install the version you want, or uninstall the skill.",
  });
}

/** Changes to what is installed that need no consent, because each version and config in them had it. */
export class Rollout {
  protected readonly services: Services;

  constructor(services: Services) {
    this.services = services;
  }

  /** Makes the canary the stable version. */
  promote(name: string, target: Target = {}): Promise<Release> {
    return this.#release("promote", name, target, async (current) => ({
      ...current,
      ...noCanary,
      version: canaryOf(current),
      config: current.canary_config ?? current.config,
      previous: current.generation,
    }));
  }

  /** Ends the canary if there is one; else returns to the version before, with the config it had. */
  rollback(name: string, options: Target & { version?: string } = {}): Promise<Release> {
    return this.#release("rollback", name, options, async (current, trx) => {
      const version = options.version === undefined ? undefined : checkLabel("version", options.version);
      const endsCanary = current.canary_version !== null && (version ?? current.version) === current.version;
      return { ...(endsCanary ? current : await rollbackTarget(trx, current, version)), ...noCanary };
    });
  }

  /** Changes the share of new sessions that get the canary. */
  setCanary(name: string, percent: number, target: Target = {}): Promise<Release> {
    return this.#release("canary", name, target, async (current) => ({
      ...current,
      canary_version: canaryOf(current),
      canary_percent: checkPercent(percent),
    }));
  }

  /** Applies to pinned sessions too. The published versions stay. */
  async uninstall(
    name: string,
    target: Target = {},
  ): Promise<{ name: string; tenant: string; version: string }> {
    const tenant = tenantOf(target);
    const actor = actorOf(target, tenant);
    const removed = await this.services.store.changes.commit(async (trx) => {
      const { skill, version } = await ownRelease(trx, tenant, name);
      await removeInstall(trx, tenant, skill);
      return { name: skill, tenant, version };
    });
    await this.services.audit.admin(actor, "uninstall", removed);
    return removed;
  }

  /** Stops calls at once. A mark for all tenants also covers their own installs, and they cannot lift it. */
  async markUnavailable(name: string, options: Target & { reason?: string } = {}): Promise<Availability> {
    return this.#mark(name, options, checkNote("reason", options.reason));
  }

  markAvailable(name: string, target: Target = {}): Promise<Availability> {
    return this.#mark(name, target, null);
  }

  /** The releases of an install, newest first. */
  async history(name: string, options: Target & Paging = {}): Promise<Page<Release>> {
    const { db } = this.services.store;
    const scope = tenantOf(options);
    const skill = await installedName(db, scope, name);
    const tenant = (await effectiveRelease(db, scope, skill))?.tenant ?? scope;
    return page<Release>(
      options,
      ({ generation }) => `${generation}`,
      async (after, count) => {
        const rows = await db
          .selectFrom("releases")
          .selectAll()
          .where((eb) => eb.and({ tenant, skill }))
          .where("generation", "<", after ? checkNumber("cursor", Number(after), 0, 2 ** 52) : 2 ** 52)
          .orderBy("generation", "desc")
          .limit(count)
          .execute();
        return Promise.all(rows.map((row) => presentRelease(this.services, row)));
      },
    );
  }

  async #mark(name: string, target: Target, reason: string | null): Promise<Availability> {
    const tenant = tenantOf(target);
    const actor = actorOf(target, tenant);
    const availability = await this.services.store.changes.commit(async (trx) => {
      const skill = await (target.allTenants ? publishedName(trx, name) : installedName(trx, tenant, name));
      await trx
        .deleteFrom("outages")
        .where((eb) => eb.and({ tenant, skill }))
        .execute();
      if (reason !== null) await trx.insertInto("outages").values({ tenant, skill, reason }).execute();
      const marks = trx.selectFrom("outages").select("reason").where("tenant", "in", [tenant, everyTenant]);
      const remaining = await marks.where("skill", "=", skill).executeTakeFirst();
      return { name: skill, tenant, unavailable: remaining !== undefined };
    });
    await this.services.audit.admin(actor, reason === null ? "available" : "unavailable", {
      ...availability,
      reason,
    });
    return availability;
  }

  async #release(
    action: string,
    name: string,
    target: Target,
    next: (current: ReleaseRow, trx: Db) => Promise<ReleaseRow>,
  ): Promise<Release> {
    const tenant = tenantOf(target);
    const actor = actorOf(target, tenant);
    const row = await this.services.store.changes.commit(async (trx, generation) =>
      appendRelease(trx, generation, await next(await ownRelease(trx, tenant, name), trx)),
    );
    const release = await presentRelease(this.services, row);
    await this.services.audit.admin(actor, action, { ...release, config: undefined });
    return release;
  }
}
