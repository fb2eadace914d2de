import { setTimeout as sleep } from "node:timers/promises";
import type { WorkspaceView } from "./workspace-view.ts";

/** After a look, the host rests this many times as long, however fast a script talks. */
const restFactor = 4;

/**
 * An overlay also shows the dotfiles and keys that arrive in its folder later. So all that a script says waits for
 * the returned function, which rejects from the time that one has arrived. Those who wait together share one look.
 */
export function screenOf(view: WorkspaceView, signal: AbortSignal): () => Promise<void> {
  let last = Promise.resolve();
  let next: Promise<void> | undefined;
  let restUntil = 0;
  async function look(): Promise<void> {
    const restMs = restUntil - performance.now();
    if (restMs >= 1) await sleep(restMs);
    next = undefined;
    const began = performance.now();
    await view.checkStillHidden(signal);
    restUntil = performance.now() + restFactor * (performance.now() - began);
  }
  return () => {
    next ??= last.then(look);
    last = next;
    return next;
  };
}
