import type { Command } from "commander";
import { readPublicKey } from "../../package/keys.ts";
import type { TrustedKey } from "../../registry/trust.ts";
import { listing, print, time } from "../output.ts";
import { readText } from "../read.ts";
import { withRuntime } from "../with-runtime.ts";

const trusted = ({ fingerprint, publisher }: TrustedKey): string =>
  `Trusted ${fingerprint} for ${publisher}.`;

/** A key is added by its file, so it may be named by its file too. */
async function fingerprintOf(key: string): Promise<string> {
  return key.endsWith(".pub") ? readPublicKey(await readText(key)).fingerprint : key;
}

export function register(program: Command): void {
  const trust = program.command("trust").description("manage the keys whose packages may be installed");

  trust
    .command("add <file.pub>")
    .description("trust a key for its publisher's namespace")
    .option("--reinstate", "also if it was retired or revoked")
    .action(async (path: string, options: { reinstate?: boolean }, command: Command) => {
      const key = await readText(path);
      print(command, await withRuntime(command, ({ trust }) => trust.add(key, options)), trusted);
    });

  trust
    .command("list")
    .description("list the keys")
    .option("--publisher <name>", "only this publisher's")
    .action(async (options: { publisher?: string }, command: Command) => {
      const keys = await withRuntime(command, ({ trust }) => trust.list(options));
      const rows = keys.map((key) => [key.publisher, key.fingerprint, key.state, time(key.addedAt)]);
      print(command, keys, () =>
        listing(["PUBLISHER", "FINGERPRINT", "STATE", "ADDED"], rows, "No key is trusted."),
      );
    });

  trust
    .command("rotate <file.pub>")
    .description("trust a new key, and retire its publisher's others")
    .action(async (path: string, _: object, command: Command) => {
      const text = await readText(path);
      const key = await withRuntime(command, ({ trust }) => trust.rotate(text));
      print(command, key, () => `${trusted(key)} Its other keys are retired.`);
    });

  trust
    .command("retire <fingerprint|file.pub>")
    .description("accept nothing new from a key; what it signed keeps running")
    .action(async (named: string, _: object, command: Command) => {
      const fingerprint = await fingerprintOf(named);
      const key = await withRuntime(command, ({ trust }) => trust.retire(fingerprint));
      print(command, key, () => `Retired ${fingerprint} of ${key.publisher}. What it signed keeps running.`);
    });

  trust
    .command("revoke <fingerprint|file.pub>")
    .alias("remove")
    .description("stop all that a key signed, at once")
    .option("--reason <text>", "for the audit")
    .action(async (named: string, options: { reason?: string }, command: Command) => {
      const fingerprint = await fingerprintOf(named);
      const key = await withRuntime(command, ({ trust }) => trust.revoke(fingerprint, options));
      print(
        command,
        key,
        () => `Revoked ${fingerprint} of ${key.publisher}. Nothing that it signed runs any more.`,
      );
    });
}
