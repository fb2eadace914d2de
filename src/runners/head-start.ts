import type { Socket } from "node:net";
import { findBwrap, type JailStatus, probeJail } from "./jail.ts";
import type { Engine } from "./job.ts";
import { type Launched, launchRunner } from "./launch.ts";

let early: { jailed: boolean; launched: Launched } | undefined;

/**
 * Starts the first runner while the host is still loading. It does not wait for the probe: the runner is
 * used only if the probe then agrees about the jail.
 */
export async function giveHeadStart(): Promise<void> {
  const bwrap = findBwrap();
  const jail: JailStatus = bwrap ? { works: true, bwrap } : await probeJail();
  const launched = launchRunner(jail, "isolate");
  const { child } = launched;
  early = { jailed: jail.works, launched };
  child.on("error", () => {}).unref();
  for (const stream of child.stdio) (stream as Socket | null)?.on("error", () => {}).unref();
  process.once("exit", () => child.kill("SIGKILL"));
  await probeJail();
}

export function launchOrAdopt(jail: JailStatus, engine: Engine, confined: boolean): Launched {
  if (!early || engine !== "isolate") return launchRunner(jail, engine, confined);
  const { jailed, launched } = early;
  const { child } = launched;
  early = undefined;
  if (jailed === jail.works && child.exitCode === null && child.signalCode === null) return launched;
  child.kill("SIGKILL");
  return launchRunner(jail, engine, confined);
}
