import { invalid } from "../model/arguments.ts";
import { type Binding, boundManifest } from "../model/binding.ts";
import { SkillcellError } from "../model/errors.ts";
import type { VerifiedPackage } from "../package/types.ts";
import type { Validators } from "../schema/validators.ts";
import type { Db } from "../store/schema.ts";
import type { Vault } from "../store/vault.ts";
import { checkConfig } from "./config.ts";
import {
  appendRelease,
  type Config,
  effectiveRelease,
  noCanary,
  openConfig,
  type Release,
  type ReleaseRow,
  sealConfig,
} from "./history.ts";
import { publishedName } from "./lookup.ts";
import { admitPackage } from "./publishing.ts";
import { type Consent, obtainConsent, type Review, review } from "./review.ts";
import { checkPercent, ownRelease, presentRelease } from "./rollout.ts";
import { actorOf, mentionTenant, type Services } from "./services.ts";
import { checkUsable, type StoredPackages, withReason } from "./stored-package.ts";
import { type Target, tenantOf } from "./target.ts";
import type { Trust } from "./trust.ts";
import { checkImmutable, getVersion, manifestOf, planStoring, storeVersion } from "./versions.ts";

/** The bytes of a .skill file, or a published skill: without a version, its newest. */
export type InstallSource = Uint8Array | { name: string; version?: string };

export interface InstallOptions extends Target {
  /** Laid over the settings that are installed. A null value removes one. */
  config?: Config;
  /** Runs it beside the stable version, for this share of new sessions. */
  canaryPercent?: number;
  consent?: Consent;
}

export type InstallResult = Review & Pick<Release, "config" | "canary" | "generation">;

/** Throws to refuse an install, and returns a workflow's binding. `tenant` is `*` for all tenants. */
export type InstallCheck = (
  pkg: VerifiedPackage,
  tenant: string,
) => Binding | undefined | Promise<Binding | undefined>;

export interface InstallerParts extends Services {
  trust: Trust;
  packages: StoredPackages;
  validators: Validators;
  checkInstall?: InstallCheck;
}

interface Plan {
  review: Review;
  /** The release that the review compared with. */
  current: ReleaseRow | undefined;
  next: Omit<ReleaseRow, "generation" | "at">;
  upload?: { pkg: VerifiedPackage; bytes: Uint8Array };
}

/** The changes that can give a skill more than it had, and so go through a review. */
export class Installer {
  readonly #parts: InstallerParts;

  constructor(parts: InstallerParts) {
    this.#parts = parts;
  }

  async review(source: InstallSource, options: InstallOptions): Promise<Review> {
    return (await this.#planInstall(source, options)).review;
  }

  install(source: InstallSource, options: InstallOptions): Promise<InstallResult> {
    return this.#carryOut("install", options, () => this.#planInstall(source, options));
  }

  configure(name: string, config: Config, options: InstallOptions): Promise<InstallResult> {
    return this.#carryOut("configure", options, () => this.#planConfigure(name, config, tenantOf(options)));
  }

  async #open(source: InstallSource): Promise<VerifiedPackage> {
    const { store, trust, packages } = this.#parts;
    if (source instanceof Uint8Array) {
      const pkg = await admitPackage(trust, source);
      const known = await checkImmutable(store.db, pkg);
      // The package's own key has just been checked, and may be the successor of the stored one.
      if (known) checkUsable({ ...known, keyState: "active" });
      return pkg;
    }
    if (typeof source?.name !== "string") {
      throw invalid("There is nothing to install.", "Give the bytes of a .skill file, or { name, version }.");
    }
    return packages.load(
      await getVersion(store.db, await publishedName(store.db, source.name), source.version),
    );
  }

  async #assess(
    pkg: VerifiedPackage,
    tenant: string,
    base: Pick<ReleaseRow, "tenant" | "version" | "config"> | undefined,
    given: unknown,
  ): Promise<{ review: Review; config: Uint8Array }> {
    const { store, vault, validators, checkInstall } = this.#parts;
    const installed = base && {
      manifest: boundManifest(
        manifestOf(await getVersion(store.db, pkg.fullName, base.version)),
        openConfig(vault, base.config),
      ),
      config: openConfig(vault, base.config),
    };
    // Settings for all tenants are the operator's: a tenant could read them, or point the skill elsewhere with them.
    const carries = base?.tenant === tenant && installed?.manifest.kind !== "workflow";
    const earlier = carries ? installed?.config : undefined;
    const { config: settings, warnings } = await checkConfig(validators, pkg, earlier, given);
    const config = (await checkInstall?.(pkg, tenant)) ?? settings;
    return {
      review: review({ pkg, config, tenant, installed, warnings }),
      config: sealConfig(vault, config),
    };
  }

  async #planInstall(source: InstallSource, options: InstallOptions): Promise<Plan> {
    const { store } = this.#parts;
    const tenant = tenantOf(options);
    const percent = options.canaryPercent === undefined ? undefined : checkPercent(options.canaryPercent);
    const pkg = await this.#open(source);
    const { fullName: skill } = pkg;
    const { version } = pkg.manifest;
    const current = await effectiveRelease(store.db, tenant, skill);
    const own = current?.tenant === tenant ? current : undefined;
    const { review, config } = await this.#assess(pkg, tenant, current, options.config);
    const deprecated = (await checkImmutable(store.db, pkg))?.deprecated;
    if (typeof deprecated === "string")
      review.warnings.push(withReason(`${version} is deprecated`, deprecated));

    let next: Plan["next"] = {
      tenant,
      skill,
      version,
      config,
      ...noCanary,
      previous: own?.generation ?? null,
    };
    if (percent !== undefined) {
      if (!current || current.version === version) {
        throw new SkillcellError(
          "conflict",
          `A canary of ${skill} needs another version to be installed first.`,
          {
            hint: "Install this one without a canary percentage.",
          },
        );
      }
      const canary = { canary_version: version, canary_config: config, canary_percent: percent };
      next = { ...current, tenant, previous: own?.previous ?? null, ...canary };
    } else if (own?.version === version) {
      next = { ...own, config };
    } else if (own?.canary_version) {
      review.warnings.push(`This ends the canary of ${own.canary_version}.`);
    }
    if (!own && review.change === "unchanged") review.change = "install";
    const uploads =
      source instanceof Uint8Array && (await planStoring(store.db, pkg, source)) !== "unchanged";
    return { review, current, next, upload: uploads ? { pkg, bytes: source } : undefined };
  }

  async #planConfigure(name: string, given: Config, tenant: string): Promise<Plan> {
    const current = await ownRelease(this.#parts.store.db, tenant, name);
    const assess = async (version: string, config: Uint8Array) =>
      this.#assess(
        await this.#open({ name: current.skill, version }),
        tenant,
        { tenant, version, config },
        given,
      );
    const { review, config } = await assess(current.version, current.config);
    const next = { ...current, config };
    if (current.canary_version) {
      const canary = await assess(current.canary_version, current.canary_config ?? current.config);
      next.canary_config = canary.config;
      review.widening = [...new Set([...review.widening, ...canary.review.widening])];
      review.needsConsent ||= canary.review.needsConsent;
    }
    return { review, current, next };
  }

  async #carryOut(
    action: string,
    options: InstallOptions,
    makePlan: () => Promise<Plan>,
  ): Promise<InstallResult> {
    const { store, vault, audit } = this.#parts;
    const actor = actorOf(options, tenantOf(options));
    // Consent holds only against what the review compared with. If that has changed, review again.
    for (let attempt = 0; attempt < 10; attempt++) {
      const plan = await makePlan();
      await obtainConsent(structuredClone(plan.review), options.consent);
      const keeps = keepsRelease(vault, plan);
      const idle = !plan.upload && keeps;
      const row = idle
        ? plan.current
        : await store.changes.commit((trx, now) => apply(trx, now, plan, keeps));
      if (!row) continue;
      const { config, canary, generation } = await presentRelease(this.#parts, row);
      const { name, version, digest, signer, tenant, change, widening } = plan.review;
      if (!idle)
        await audit.admin(actor, action, { name, version, digest, signer, tenant, change, widening, canary });
      return { ...plan.review, config, canary, generation };
    }
    throw new SkillcellError("conflict", "Others kept changing this skill while it was being reviewed.", {
      hint: "Try again.",
      retryable: true,
    });
  }
}

function keepsRelease(vault: Vault, { current, next }: Plan): boolean {
  // Equal settings are never sealed alike.
  const plain = (value: unknown): unknown =>
    value instanceof Uint8Array ? JSON.stringify(openConfig(vault, value)) : value;
  return Object.entries(next).every(
    ([column, value]) => plain(current?.[column as keyof ReleaseRow]) === plain(value),
  );
}

/** Undefined if the plan is out of date. */
async function apply(
  trx: Db,
  generation: number,
  plan: Plan,
  keeps: boolean,
): Promise<ReleaseRow | undefined> {
  const { current, next, upload } = plan;
  const latest = await effectiveRelease(trx, next.tenant, next.skill);
  if (latest?.generation !== current?.generation) return undefined;
  if (upload) await storeVersion(trx, upload.pkg, upload.bytes);
  checkUsable(await getVersion(trx, next.skill, plan.review.version));
  await mentionTenant(trx, next.tenant);
  return keeps ? current : appendRelease(trx, generation, next);
}
