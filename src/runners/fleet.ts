import { availableParallelism } from "node:os";
import type { Policy } from "../model/policy.ts";
import type { Engine } from "./job.ts";
import type { Launched } from "./launch.ts";
import { type Place, Runner, type RunnerEvents } from "./runner.ts";
import type { Watch } from "./watch.ts";

const sweepMs = 2000;
const restartMs = 400;
/** More starts at once than this only make each slower. */
const maxStarting = availableParallelism() * 2;

export interface FleetOptions {
  limits: Policy["host"];
  /** Whether to keep a started runner in reserve, for each runtime that is in use. */
  spare: boolean;
  launch(engine: Engine, confined: boolean): Launched;
  watch: Watch;
  events: RunnerEvents & { onSwept(): void };
}

/** The runner processes: which exist, how many may, and which idle ones have to go. */
export class Fleet {
  readonly all = new Set<Runner>();
  readonly #options: FleetOptions;
  readonly #byPlace = new Map<string, Runner>();
  readonly #spares = new Map<Engine, Runner>();
  readonly #pausing = new Set<string>();
  readonly #dying = new Set<Promise<void>>();
  readonly #sweeper: NodeJS.Timeout;

  constructor(options: FleetOptions) {
    this.#options = options;
    this.#sweeper = setInterval(() => void this.sweep(), sweepMs).unref();
  }

  /** Whether one tenant's runners can stand in another's way. */
  get crowded(): boolean {
    return this.#byPlace.size * 2 >= this.#options.limits.maxRunners;
  }

  /** The place's runner, which may be new, or undefined if it has to wait. It never serves another place. */
  take(place: Place, engine: Engine): Runner | undefined {
    const found = this.#byPlace.get(place.key);
    if (found && (!this.crowded || !isIdle(found))) return found;
    const placed = [...this.#byPlace.values()];
    const { maxRunners } = this.#options.limits;
    // A tenant gets at most half of what the others leave, so that there is room for one that comes later.
    const busy = placed.filter((runner) => !isIdle(runner));
    if (busy.filter((runner) => runner.place?.tenant === place.tenant).length >= maxRunners - busy.length)
      return undefined;
    if (found) return found;
    const { cpu } = this.#options.watch;
    // The spare is left to the others, and so is most of the room for starts.
    const restrained = cpu.restrains(place.tenant);
    const spare = restrained ? undefined : this.#spares.get(engine);
    const starting = placed.filter(
      (runner) => !runner.ready && (!restrained || runner.place?.tenant === place.tenant),
    );
    if (!spare && starting.length >= (restrained ? 1 : maxStarting)) return undefined;
    if (restrained && !this.#mayRestart(place.tenant)) return undefined;
    if (placed.length >= maxRunners) this.#nextToGo(() => 1)?.kill({ cause: "retired" });
    const runner = spare ?? this.#start(engine, place.tenant);
    if (spare) this.#spares.delete(engine);
    cpu.assigned(runner, place.tenant);
    runner.place = place;
    runner.lastUsedAt = Date.now();
    this.#byPlace.set(place.key, runner);
    return runner;
  }

  /** Starts a runner that has no place yet, so that the next one needed is there at once. */
  warm(engine: Engine): void {
    try {
      if (!this.#spares.has(engine)) this.#spares.set(engine, this.#start(engine));
    } catch {
      // The call that needs a runner reports why there is none.
    }
  }

  /** Replaces a used spare, but not while starting it would hold up a runner that a call waits for. */
  replenish(engine: Engine): void {
    if (this.#options.spare && !this.#spares.has(engine) && this.all.values().every(({ ready }) => ready))
      this.warm(engine);
  }

  forget(runner: Runner): void {
    this.all.delete(runner);
    if (runner.place) this.#byPlace.delete(runner.place.key);
    else this.#spares.delete(runner.engine);
    const { gone } = runner.connection;
    this.#dying.add(gone);
    void gone.then(() => this.#dying.delete(gone));
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    for (const runner of this.all) runner.kill({ cause: "retired" });
    await Promise.all(this.#dying);
  }

  /** Ends what has long been idle, and then idle runners and skills until the rest fits the budget. */
  async sweep(): Promise<void> {
    const { idleMs, memoryBudgetMb } = this.#options.limits;
    await this.#options.watch.measure([...this.#byPlace.values()]);
    const stale = Date.now() - idleMs;
    for (const runner of this.all) {
      const unwanted = runner.place ? isIdle(runner) : runner.engine === "worker";
      if (unwanted && runner.lastUsedAt <= stale) runner.kill({ cause: "retired" });
    }
    let excess = this.#byPlace.values().reduce((sum, { rss }) => sum + rss, 0) - memoryBudgetMb * 2 ** 20;
    while (excess > 0) {
      const runner = this.#nextToGo(({ rss }) => rss);
      if (!runner) break;
      excess -= runner.rss;
      runner.kill({ cause: "retired" });
    }
    for (const runner of byAge([...this.#byPlace.values()].filter(({ engine }) => engine === "isolate"))) {
      for (const loaded of byAge([...runner.programs.values()])) {
        if (loaded.live > 0 || (excess <= 0 && loaded.lastUsedAt > stale)) continue;
        excess -= Math.max(loaded.chargedBytes, 2 ** 20);
        runner.unload(loaded);
      }
    }
    this.#options.events.onSwept();
  }

  /** Each start blocks the host for milliseconds, so a tenant that keeps losing runners gets new ones at a pace. */
  #mayRestart(tenant: string): boolean {
    if (this.#pausing.has(tenant)) return false;
    this.#pausing.add(tenant);
    const resume = (): void => {
      this.#pausing.delete(tenant);
      this.#options.events.onSwept();
    };
    setTimeout(resume, restartMs).unref();
    return true;
  }

  #start(engine: Engine, tenant?: string): Runner {
    const { launch, watch, events } = this.#options;
    const confined = watch.cpu.holdsBack(tenant);
    const runner = new Runner(engine, launch(engine, confined), events);
    if (confined) watch.cpu.startedConfined(runner);
    this.all.add(runner);
    return runner;
  }

  /** The longest idle runner of the tenant that holds the most. */
  #nextToGo(weigh: (runner: Runner) => number): Runner | undefined {
    const placed = [...this.#byPlace.values()];
    const held = new Map<string | undefined, number>();
    const heldBy = ({ place }: Runner): number => held.get(place?.tenant) ?? 0;
    for (const runner of placed) held.set(runner.place?.tenant, heldBy(runner) + weigh(runner));
    return byAge(placed.filter(isIdle)).sort((a, b) => heldBy(b) - heldBy(a))[0];
  }
}

function isIdle(runner: Runner): boolean {
  // A new runner is kept for the call that it was opened for.
  return (
    runner.ready && runner.calls.size === 0 && (runner.served || Date.now() - runner.lastUsedAt > sweepMs)
  );
}

function byAge<Item extends { lastUsedAt: number }>(items: Item[]): Item[] {
  return items.sort((a, b) => a.lastUsedAt - b.lastUsedAt);
}
