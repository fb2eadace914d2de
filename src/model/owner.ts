import { SkillcellError } from "./errors.ts";

/** Who makes a call, and so who owns all that it leaves behind. */
export interface Owner {
  tenant: string;
  user: string;
}

export interface Acting {
  /** Who the audit names. The local owner unless given. */
  actor?: Owner;
}

export const defaultTenant = "default";
export const defaultUser = "local";

// Lower case only: a tenant names a folder, and some file systems ignore case.
const tenantPattern = /^[a-z0-9][a-z0-9_-]{0,63}$/;
const labelPattern = /^[^\p{Cc}\p{Cs}]{1,256}$/u;

/** What a command in a hint needs so that it acts on this tenant. */
export function tenantFlag(tenant: string): string {
  return tenant === defaultTenant ? "" : ` --tenant ${tenant}`;
}

export function checkTenant(tenant: unknown): string {
  if (typeof tenant === "string" && tenantPattern.test(tenant)) return tenant;
  throw new SkillcellError("invalid_input", "The tenant's name is not valid.", {
    hint: "Use 1 to 64 lower-case letters, digits, _ or -.",
  });
}

/** Checks a name that callers pick freely. It holds no control character, so a newline can join several. */
export function checkLabel(what: string, label: unknown): string {
  if (typeof label === "string" && labelPattern.test(label)) return label;
  throw new SkillcellError("invalid_input", `The ${what} is not valid.`, {
    hint: "Use text of 1 to 256 characters, without control characters.",
  });
}

/** The owner that options name, checked. The default tenant and the local user stand in. */
export function ownerOf({ tenant, user }: Partial<Owner>): Owner {
  return { tenant: checkTenant(tenant ?? defaultTenant), user: checkLabel("user", user ?? defaultUser) };
}
