import { SkillcellError } from "../model/errors.ts";
import type { MasterKey } from "./master-key.ts";
import { seal, unseal } from "./seal.ts";

interface Owned {
  tenant: string;
  user_id: string;
}

/** Encrypts every column that can hold a sensitive value. It opens only in a row of the same owner. */
export class Vault {
  readonly #key: Buffer;

  constructor(masterKey: MasterKey) {
    this.#key = masterKey.derive("rows");
  }

  seal(owner: Owned, value: unknown): Buffer {
    return this.sealJson(owner, JSON.stringify(value));
  }

  sealJson({ tenant, user_id }: Owned, json: string): Buffer {
    return seal(this.#key, [tenant, user_id], json);
  }

  open<Value>({ tenant, user_id }: Owned, sealed: Uint8Array): Value {
    const json = unseal(this.#key, [tenant, user_id], sealed);
    if (json !== undefined) return JSON.parse(json);
    throw new SkillcellError("conflict", "An encrypted value in the store has been altered.", {
      hint: "Restore the store from a backup.",
    });
  }
}
