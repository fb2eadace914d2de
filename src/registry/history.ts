import type { SelectQueryBuilder } from "kysely";
import type { Manifest } from "../model/manifest.ts";
import { shortName } from "../model/names.ts";
import { redactor } from "../schema/sensitive.ts";
import type { Db, Tables } from "../store/schema.ts";
import type { Vault } from "../store/vault.ts";
import { everyTenant } from "./target.ts";

export type ReleaseRow = Tables["releases"];
export type Config = Record<string, unknown>;

export interface Release {
  name: string;
  /** `*` for all tenants. */
  tenant: string;
  generation: number;
  version: string;
  config: Config;
  canary: { version: string; percent: number } | null;
  at: number;
}

export const noCanary = { canary_version: null, canary_config: null, canary_percent: 0 } as const;

/** A tenant's release can take over the settings of the one for all tenants, so they are sealed to no owner. */
const anyOwner = { tenant: everyTenant, user_id: "" };

/** Most skills have no settings, and then a catalogue has nothing to decrypt. */
export function sealConfig(vault: Vault, config: object): Uint8Array {
  return Object.keys(config).length === 0 ? Buffer.alloc(0) : vault.seal(anyOwner, config);
}

export function openConfig(vault: Vault, sealed: Uint8Array): Config {
  return sealed.length === 0 ? {} : vault.open(anyOwner, sealed);
}

/** The settings without those that the manifest marks sensitive. */
export function shownConfig(manifest: Manifest, config: Config): Config {
  return (redactor(manifest.config)?.(config) ?? config) as Config;
}

/** Each install, as `i`, with its latest release, as `r`. */
export function currentReleases(
  db: Db,
): SelectQueryBuilder<Tables & { i: Tables["installs"]; r: ReleaseRow }, "i" | "r", object> {
  return db
    .selectFrom("installs as i")
    .innerJoin("releases as r", (join) =>
      join
        .onRef("r.tenant", "=", "i.tenant")
        .onRef("r.skill", "=", "i.skill")
        .onRef("r.generation", "=", "i.generation"),
    );
}

/** What the tenant runs now: its own release, or else the one for all tenants. */
export async function effectiveRelease(
  db: Db,
  tenant: string,
  skill: string,
): Promise<ReleaseRow | undefined> {
  const rows = await currentReleases(db)
    .selectAll("r")
    .where("i.tenant", "in", [tenant, everyTenant])
    .where((eb) => eb.and({ "i.name": shortName(skill), "i.skill": skill }))
    .execute();
  return rows.find((row) => row.tenant === tenant) ?? rows[0];
}

export async function appendRelease(
  trx: Db,
  generation: number,
  release: Omit<ReleaseRow, "generation" | "at">,
): Promise<ReleaseRow> {
  const row = { ...release, generation, at: Date.now() };
  const { tenant, skill } = row;
  await trx.insertInto("releases").values(row).execute();
  await trx
    .insertInto("installs")
    .values({ tenant, skill, name: shortName(skill), since: generation, generation })
    .onConflict((conflict) => conflict.columns(["tenant", "name", "skill"]).doUpdateSet({ generation }))
    .execute();
  return row;
}

/** The releases stay as history. A later install starts after them, so no session returns to one. */
export async function removeInstall(trx: Db, tenant: string, skill: string): Promise<void> {
  await trx
    .deleteFrom("installs")
    .where((eb) => eb.and({ tenant, name: shortName(skill), skill }))
    .execute();
}

/** New sessions must not be dealt a canary that can only fail. */
export async function endRevokedCanaries(trx: Db, generation: number): Promise<void> {
  const rows = await currentReleases(trx)
    .innerJoin("versions as v", (join) =>
      join.onRef("v.skill", "=", "r.skill").onRef("v.version", "=", "r.canary_version"),
    )
    .innerJoin("trusted_keys as k", "k.fingerprint", "v.fingerprint")
    .where((eb) => eb("v.revoked", "is not", null).or("k.state", "=", "revoked"))
    .selectAll("r")
    .execute();
  for (const row of rows) await appendRelease(trx, generation, { ...row, ...noCanary });
}
