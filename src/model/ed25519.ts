import { createPrivateKey, type KeyObject } from "node:crypto";

/** What PKCS #8 puts before the 32 bytes of a seed. */
const seedPrefix = Buffer.from("302e020100300506032b657004220420", "hex");

export function privateKeyOf(seed: Buffer): KeyObject {
  return createPrivateKey({ key: Buffer.concat([seedPrefix, seed]), format: "der", type: "pkcs8" });
}
