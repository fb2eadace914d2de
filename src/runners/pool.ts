import { SkillcellError } from "../model/errors.ts";
import type { Policy } from "../model/policy.ts";
import { judge } from "./blame.ts";
import { Fleet } from "./fleet.ts";
import { type JailStatus, probeJail } from "./jail.ts";
import type { Death, Engine, Job } from "./job.ts";
import { type Launched, launchRunner } from "./launch.ts";
import { hasRoom, laneOf, Places } from "./places.ts";
import { type MemoryReader, systemMemoryReader } from "./resident-memory.ts";
import type { LiveCall, Runner, RunnerEvents } from "./runner.ts";
import { Waiting } from "./waiting.ts";
import { Watch } from "./watch.ts";

export interface Incident {
  tenant: string;
  death: Death;
  /** The full name of the skill that caused it, if known. */
  skill: string | undefined;
  callIds: string[];
}

export interface PoolOptions {
  limits: Policy["host"];
  spare: boolean;
  onIncident(incident: Incident): void;
  /** Called once, when a call first runs without a jail. */
  onUnjailed(reason: string): void;
  /** Tests replace these three. */
  launch?: (jail: JailStatus, engine: Engine, confined: boolean) => Launched;
  memoryReader?: MemoryReader;
  jail?: JailStatus;
}

/** Finds each call its runner, or a place in the queue. */
export class Pool implements RunnerEvents {
  readonly #options: PoolOptions;
  readonly #watch: Watch;
  readonly #fleet: Fleet;
  readonly #waiting = new Waiting();
  readonly #places = new Places();
  #jail: JailStatus | undefined;
  #probe: Promise<void> | undefined;
  #warned = false;
  #pumping = false;
  #closed = false;

  constructor(options: PoolOptions) {
    this.#options = options;
    this.#watch = new Watch(options.memoryReader ?? systemMemoryReader());
    const launch = (engine: Engine, confined: boolean): Launched =>
      (options.launch ?? launchRunner)(this.#jail as JailStatus, engine, confined);
    this.#fleet = new Fleet({ ...options, launch, watch: this.#watch, events: this });
  }

  /** For monitoring. */
  get runners(): { pid: number | undefined; tenant: string | undefined; calls: number; rss: number }[] {
    return [...this.#fleet.all].map(({ connection, place, calls, rss }) => ({
      pid: connection.pid,
      tenant: place?.tenant,
      calls: calls.size,
      rss,
    }));
  }

  /** Starts a runner before any call needs one. */
  warm(): void {
    this.#findJail(true);
  }

  submit(job: Job): void {
    const behindOthers = !this.#waiting.empty && this.#waiting.has(job.tenant, laneOf(job));
    if (!behindOthers && this.#place(job)) return;
    if (this.#waiting.count(job.tenant) < this.#options.limits.queuedCalls) {
      this.#waiting.add(job, laneOf(job));
      return;
    }
    const error = new SkillcellError("overloaded", "Too many of this tenant's calls are waiting.", {
      hint: "Try again shortly, or make fewer calls at once.",
      retryAfterMs: 1000,
    });
    refuse(job, error);
  }

  /** Evicts what is idle and over the budget now, as happens every two seconds anyway. */
  sweep(): Promise<void> {
    return this.#fleet.sweep();
  }

  close(): Promise<void> {
    this.#closed = true;
    this.#pump();
    return this.#fleet.close();
  }

  onRoom(runner: Runner): void {
    if (runner.rss === 0) void this.#watch.measure([runner]);
    if (runner.served && runner.place?.solo) runner.kill({ cause: "retired" });
    // One tenant's long queue is not walked at the end of each of another's calls.
    const helpsOthers = !runner.served || (runner.calls.size === 0 && this.#fleet.crowded);
    this.#pump(helpsOthers ? undefined : runner.place?.tenant);
    if (runner.place && !this.#closed) this.#fleet.replenish(runner.engine);
  }

  onSwept(): void {
    this.#pump();
  }

  onDeath(runner: Runner, death: Death, calls: LiveCall[]): void {
    this.#fleet.forget(runner);
    const witnesses = calls.map(({ job, rssAtStart, stopTimer }) => ({
      job,
      grownBytes: runner.rss - rssAtStart,
      withdrawn: stopTimer !== undefined,
    }));
    const { culprit, outcomeFor } = judge(death, witnesses, runner.place?.solo === true);
    const tenant = runner.place?.tenant;
    if (tenant !== undefined && death.cause !== "retired") {
      this.#watch.cpu.offended(tenant);
      if (culprit) this.#places.quarantine(tenant, culprit);
      const callIds = calls.map(({ job }) => job.callId);
      this.#options.onIncident({ tenant, death, skill: culprit?.fullName, callIds });
    }
    for (const witness of witnesses) if (!witness.withdrawn) witness.job.settle(outcomeFor(witness));
    if (!runner.ready && "detail" in death) {
      // Starting another runner for them would most likely fail the same way, without end.
      const waitsForIt = (job: Job): boolean =>
        this.#places.for(job).some(({ key }) => key === runner.place?.key);
      this.#waiting.offer((job) => waitsForIt(job) && refuse(job, cannotStart(death.detail)));
    }
    queueMicrotask(() => this.#pump());
  }

  #findJail(thenWarm: boolean): void {
    this.#probe ??= Promise.resolve(this.#options.jail ?? probeJail()).then(
      (jail) => {
        this.#jail = jail;
        if (thenWarm && !this.#closed) this.#fleet.warm("isolate");
        this.#pump();
      },
      (cause: unknown) => {
        this.#probe = undefined;
        this.#waiting.offer((job) => refuse(job, cannotStart(cause)));
      },
    );
  }

  #pump(tenant?: string): void {
    if (this.#waiting.empty || this.#pumping) return;
    this.#pumping = true;
    try {
      this.#waiting.offer((job) => this.#place(job), tenant);
    } finally {
      this.#pumping = false;
    }
  }

  /** Returns whether the job was dealt with. */
  #place(job: Job): boolean {
    if (this.#closed) return refuse(job, new SkillcellError("unavailable", "The runtime is closed."));
    if (!this.#jail) {
      this.#findJail(false);
      return false;
    }
    if (!this.#jail.works) {
      const { runtime, fullyTrusted } = job.program;
      if (runtime === "worker" && !fullyTrusted) return refuse(job, needsJail(this.#jail.reason));
      if (!this.#warned) this.#options.onUnjailed(this.#jail.reason);
      this.#warned = true;
    }
    for (const place of this.#places.for(job)) {
      let runner: Runner | undefined;
      try {
        runner = this.#fleet.take(place, job.program.runtime);
      } catch (cause) {
        return refuse(job, cannotStart(cause));
      }
      if (!runner?.ready) return false;
      if (!hasRoom(runner, job)) continue;
      runner.run(job);
      this.#watch.watch(runner);
      return true;
    }
    return false;
  }
}

function refuse(job: Job, error: SkillcellError): true {
  job.settle({ type: "error", error });
  return true;
}

function cannotStart(cause: unknown): SkillcellError {
  return new SkillcellError("unavailable", "A runner process could not be started.", {
    hint: "`skillcell doctor` shows why.",
    cause,
  });
}

function needsJail(reason: string): SkillcellError {
  return new SkillcellError("denied", `A worker skill needs a jail, and there is none: ${reason}.`, {
    hint: "`skillcell doctor` says how to get one. Or name the publisher under fullyTrusted in the policy, which lets the skill do all that this process can.",
  });
}
