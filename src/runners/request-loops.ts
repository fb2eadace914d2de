import { readActivity } from "./activity.ts";
import type { Runner } from "./runner.ts";

/** Between two looks of the CPU watch, which makes about one a millisecond. */
const briskRequests = 30;

interface Loop {
  requests: number;
  /** A loop that ends is often followed by the next call's, so one slow look is forgiven. */
  slowLooks: number;
  processor: number | undefined;
}

/**
 * Finds a runner whose only call makes quick requests one after another. Its two threads then take turns, and
 * handing over on one processor costs a quarter of waking another.
 */
export class RequestLoops {
  readonly #loops = new WeakMap<Runner, Loop>();

  /** The processor to keep the runner on, if any. Only a runner that has the host to itself gets one. */
  look(runner: Runner, isAlone: boolean): number | undefined {
    const loop = this.#loops.get(runner) ?? { requests: 0, slowLooks: 0, processor: undefined };
    this.#loops.set(runner, loop);
    loop.slowLooks = runner.loneRequests - loop.requests < briskRequests ? loop.slowLooks + 1 : 0;
    loop.requests = runner.loneRequests;
    if (!isAlone || runner.calls.size > 1 || loop.slowLooks > 1) loop.processor = undefined;
    else if (loop.slowLooks === 0) loop.processor ??= readActivity(runner.connection.pid)?.processor;
    return loop.processor;
  }
}
