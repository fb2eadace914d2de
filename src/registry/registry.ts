import type { Manifest } from "../model/manifest.ts";
import { checkTenant } from "../model/owner.ts";
import type { PackageIdentity } from "../package/types.ts";
import { type CatalogueEntry, type InstalledSkill, readInstalled } from "./catalogue.ts";
import type { Config } from "./history.ts";
import {
  Installer,
  type InstallerParts,
  type InstallOptions,
  type InstallResult,
  type InstallSource,
} from "./installer.ts";
import { notInstalled, publishedName } from "./lookup.ts";
import { type AsPublisher, markVersion, namespaceOf, publish, type VersionId } from "./publishing.ts";
import { type Pin, type ResolvedSkill, Resolver } from "./resolver.ts";
import type { Review } from "./review.ts";
import { Rollout } from "./rollout.ts";
import { SettingsCache } from "./settings-cache.ts";
import { describeVersions, type SkillDetails, show, type VersionDetails } from "./show.ts";
import { StoredPackages } from "./stored-package.ts";
import { type Target, tenantOf } from "./target.ts";
import type { Trust } from "./trust.ts";
import { allVersions, findVersion, manifestOf } from "./versions.ts";

export type RegistryParts = Omit<InstallerParts, "packages">;

/** Published versions, and which of them each tenant runs. */
export class Registry extends Rollout {
  readonly #trust: Trust;
  readonly #installer: Installer;
  readonly #resolver: Resolver;
  readonly #catalogues: SettingsCache<CatalogueEntry[]>;

  constructor(parts: RegistryParts) {
    super(parts);
    const { store } = parts;
    const packages = new StoredPackages(store.db);
    this.#trust = parts.trust;
    this.#installer = new Installer({ ...parts, packages });
    this.#resolver = new Resolver(store, parts.vault, packages);
    this.#catalogues = new SettingsCache(store.changes, {
      entries: 100_000,
      weigh: ({ length }) => length + 10,
    });
  }

  /** Stores a version without installing it. */
  publish(bytes: Uint8Array, options: AsPublisher = {}): Promise<VersionId & { changed: boolean }> {
    return publish(this.services, this.#trust, bytes, options);
  }

  /** It still runs, but is flagged, and is no longer the default for an install. */
  deprecate(
    name: string,
    version: string,
    options: AsPublisher & { reason?: string; undo?: boolean } = {},
  ): Promise<VersionId> {
    return markVersion(this.services, "deprecate", name, version, options);
  }

  /** Stops a version at once and for good, in every tenant and session. */
  revoke(name: string, version: string, options: AsPublisher & { reason?: string } = {}): Promise<VersionId> {
    return markVersion(this.services, "revoke", name, version, options);
  }

  /** The newest hundred versions of a published skill, installed or not. */
  async versions(name: string, options: AsPublisher = {}): Promise<VersionDetails[]> {
    const { db } = this.services.store;
    return describeVersions(await allVersions(db, await publishedName(db, name, namespaceOf(options))));
  }

  /** What `install` would ask consent for. Changes nothing. */
  review(source: InstallSource, options: InstallOptions = {}): Promise<Review> {
    return this.#installer.review(source, options);
  }

  install(source: InstallSource, options: InstallOptions = {}): Promise<InstallResult> {
    return this.#installer.install(source, options);
  }

  /** Lays settings over those installed, for the canary too. A null value removes one. */
  configure(
    name: string,
    config: Config,
    options: Target & Pick<InstallOptions, "consent"> = {},
  ): Promise<InstallResult> {
    return this.#installer.configure(name, config, options);
  }

  /** Returns or throws at once when the answer is cached. Await `store.changes.refresh()` first. */
  resolve(tenant: string, name: string, pin?: Pin, range?: string): ResolvedSkill | Promise<ResolvedSkill> {
    return this.#resolver.resolve(tenant, name, pin, range);
  }

  /** The manifest of the version that a session runs. Throws if calls to it would be refused. */
  async pinned(
    tenant: string,
    skill: string,
    pin: Pin,
  ): Promise<{ manifest: Manifest; deprecated: boolean; hasInstructions: boolean }> {
    const version = await this.#resolver.version(tenant, skill, pin);
    const row = await findVersion(this.services.store.db, skill, version);
    if (!row) throw notInstalled(tenant, skill);
    return {
      manifest: manifestOf(row),
      deprecated: row.deprecated !== null,
      hasInstructions: row.instructions !== null,
    };
  }

  /** Whether this package's version or its key has been revoked. */
  async isRevoked({ fullName, manifest, digest, signer }: PackageIdentity): Promise<boolean> {
    const row = await findVersion(this.services.store.db, fullName, manifest.version);
    if (row?.digest === digest && row.revoked !== null) return true;
    const key = this.services.store.db.selectFrom("trusted_keys").select("state");
    return (await key.where("fingerprint", "=", signer.fingerprint).executeTakeFirst())?.state === "revoked";
  }

  /** What a tenant has, by name, with what is installed for all tenants. */
  async list(target: Target = {}): Promise<InstalledSkill[]> {
    return (await readInstalled(this.services, tenantOf(target))).map(({ summary }) => summary);
  }

  /** Every operation that a tenant can name. It is the same array until settings change. */
  async catalogue(tenant: string): Promise<readonly CatalogueEntry[]> {
    const { changes } = this.services.store;
    await changes.refresh();
    return (
      this.#catalogues.get(checkTenant(tenant)) ??
      this.#catalogues.load(tenant, async () =>
        (await readInstalled(this.services, tenant)).flatMap(({ entries }) => entries),
      )
    );
  }

  async show(tenant: string, name: string): Promise<SkillDetails> {
    return show(this.services, checkTenant(tenant), name);
  }
}
