import { type Frame, Kind, type ProgramSettings } from "../../sandbox/protocol/frames.ts";
import { noteCost } from "../../sandbox/protocol/guest.ts";
import { LiveTable } from "../../sandbox/protocol/live-table.ts";
import type { WireError } from "../../sandbox/protocol/requests.ts";
import { SkillcellError } from "../model/errors.ts";
import { readActivity } from "./activity.ts";
import { lossOutcome } from "./blame.ts";
import { Connection, type Listener } from "./connection.ts";
import type { Death, Deliver, Engine, Job, Outcome, Program } from "./job.ts";
import type { Launched } from "./launch.ts";

/** How long a cancelled call has to stop before its runner is killed. */
const stopMs = 400;
/** A runner that has had less CPU time than this since was kept waiting by a busy machine, and gets longer. */
const stopCpuMs = 250;
const longestStopMs = 3000;
/** What one runner's unanswered requests may hold of the host's memory. */
const maxHeldBytes = 256 * 2 ** 20;
const startMs = 30_000;

/** What a runner serves. A `solo` one serves a single call. */
export interface Place {
  key: string;
  tenant: string;
  solo: boolean;
}

export interface Loaded {
  readonly ref: number;
  readonly program: Program;
  readonly settings: ProgramSettings;
  live: number;
  lastUsedAt: number;
  /** Whether it ran since the memory watch last looked. */
  touched: boolean;
  /** The share of the runner's growth that came while it ran. */
  chargedBytes: number;
}

/** A class, because V8 would learn from a burst of slow calls to put a literal's objects straight into old space. */
export class LiveCall {
  readonly job: Job;
  readonly loaded: Loaded;
  readonly rssAtStart: number;
  blocked = false;
  unanswered = 0;
  /** The cost of its notes so far. */
  noted = 0;
  /** Set once the call is withdrawn, until the runner confirms that it stopped. */
  stopTimer: NodeJS.Timeout | undefined;

  constructor(job: Job, loaded: Loaded, rssAtStart: number) {
    this.job = job;
    this.loaded = loaded;
    this.rssAtStart = rssAtStart;
  }
}

export interface RunnerEvents {
  /** It became ready, or a call left it. */
  onRoom(runner: Runner): void;
  onDeath(runner: Runner, death: Death, calls: LiveCall[]): void;
}

/** The host's own table of what one runner was given. Nothing a runner says can add to it. */
export class Runner implements Listener {
  /** What it serves; undefined for a spare. */
  place: Place | undefined;
  ready = false;
  served = false;
  /** Withdrawn calls that may still be running, for which it may yet be killed. */
  stopping = 0;
  finished = 0;
  /** Requests of a call that had no other under way. */
  loneRequests = 0;
  rss = 0;
  /** Growth while no skill ran. */
  strayBytes = 0;
  missedReadings = 0;
  lastUsedAt = Date.now();
  readonly engine: Engine;
  readonly connection: Connection;
  readonly calls = new LiveTable<number, LiveCall>();
  readonly programs = new Map<string, Loaded>();
  readonly #events: RunnerEvents;
  readonly #pid: Promise<number | undefined>;
  readonly #startTimer: NodeJS.Timeout;
  #greeted = false;
  #heldBytes = 0;
  #lastCall = 0;
  #lastProgram = 0;

  constructor(engine: Engine, launched: Launched, events: RunnerEvents) {
    this.engine = engine;
    this.#events = events;
    this.#pid = launched.pid;
    this.connection = new Connection(launched, this);
    this.#startTimer = setTimeout(
      () => this.kill({ cause: "exit", detail: "it did not start" }),
      startMs,
    ).unref();
  }

  run(job: Job): void {
    const loaded = this.programs.get(job.program.key) ?? this.#load(job.program);
    this.#lastCall = (this.#lastCall + 1) >>> 0;
    const id = this.#lastCall;
    const call = new LiveCall(job, loaded, this.rss);
    this.served = true;
    loaded.live++;
    loaded.touched = true;
    this.calls.set(id, call);
    job.withdraw = () => this.#withdraw(id, call);
    this.connection.send({
      kind: Kind.Call,
      call: id,
      ref: loaded.ref,
      session: job.session,
      text: job.begin(),
    });
  }

  unload(loaded: Loaded): void {
    this.programs.delete(loaded.program.key);
    this.connection.send({ kind: Kind.Unload, call: 0, ref: loaded.ref, text: "" });
  }

  kill(death: Death): void {
    this.connection.kill(death);
  }

  onFrame(frame: Frame): void {
    const { kind, text } = frame;
    const call = this.calls.get(frame.call);
    if (kind === Kind.Ready) this.#becomeReady();
    else if (kind === Kind.Stuck) this.#killStuck(frame.ref);
    else if (!call) throw new Error("a frame for a call that it was not given");
    else if (kind === Kind.Result) this.#end(frame.call, call, { type: "result", json: text });
    else if (kind === Kind.Failure) this.#end(frame.call, call, { type: "thrown", json: text });
    else if (kind === Kind.Lost) this.#lose(frame, call);
    else if (kind === Kind.Ended && call.stopTimer) this.#end(frame.call, call, undefined);
    else if (kind === Kind.Blocked) this.#move(frame.call, call);
    else if (kind !== Kind.Request && kind !== Kind.Note) throw new Error("a frame that it may not send");
    else if (kind === Kind.Note) this.#note(text, call);
    else this.#serve(frame, call);
  }

  onDeath(death: Death): void {
    clearTimeout(this.#startTimer);
    const calls = this.calls.values();
    this.calls.clear();
    for (const call of calls) clearTimeout(call.stopTimer);
    this.#events.onDeath(this, death, calls);
  }

  #becomeReady(): void {
    if (this.#greeted) throw new Error("a second greeting");
    this.#greeted = true;
    void this.#pid.then((pid) => {
      // Without its PID there would be no memory watch.
      if (pid === undefined) return this.kill({ cause: "exit", detail: "its PID is unknown" });
      clearTimeout(this.#startTimer);
      this.connection.pid = pid;
      this.ready = true;
      if (!this.connection.dead) this.#events.onRoom(this);
    });
  }

  #killStuck(ref: number): void {
    const loaded = this.programs.values().find((candidate) => candidate.ref === ref);
    this.kill(loaded ? { cause: "stuck", program: loaded.program } : { cause: "exit", detail: "stuck" });
  }

  #load(program: Program): Loaded {
    const ref = ++this.#lastProgram;
    const settings = JSON.parse(program.settings) as ProgramSettings;
    const loaded = {
      ref,
      program,
      settings,
      live: 0,
      lastUsedAt: Date.now(),
      touched: true,
      chargedBytes: 0,
    };
    this.programs.set(program.key, loaded);
    this.connection.send({ kind: Kind.Load, call: 0, ref, text: program.settings, bytes: program.bundle });
    return loaded;
  }

  #withdraw(id: number, call: LiveCall): void {
    if (this.calls.get(id) !== call || call.stopTimer) return;
    const since = performance.now();
    const cpuMs = (): number => readActivity(this.connection.pid)?.cpuMs ?? Number.NaN;
    const cpuAtStart = cpuMs();
    const killIfRunning = (): void => {
      if (!this.calls.has(id)) return;
      const starved = cpuMs() - cpuAtStart < stopCpuMs && performance.now() - since < longestStopMs;
      if (starved) call.stopTimer?.refresh();
      else this.kill({ cause: "stuck", program: call.job.program });
    };
    // The second step lets a confirmation that waited behind a busy host be read first.
    call.stopTimer = setTimeout(() => setImmediate(killIfRunning), stopMs);
    this.stopping++;
    this.connection.send({ kind: Kind.Cancel, call: id, ref: 0, text: "" });
  }

  /** Code that runs on after its isolate was given up stays in the table, so that it is watched and blamed. */
  #lose({ call: id, ref: runsOn, text }: Frame, call: LiveCall): void {
    const outcome = lossOutcome(text, call.job);
    if (!runsOn) this.#end(id, call, outcome);
    else this.#abandon(id, call, outcome);
  }

  #move(id: number, call: LiveCall): void {
    if (call.blocked) throw new Error("a call reported blocked twice");
    call.blocked = true;
    if (call.job.movable) this.#abandon(id, call, { type: "lost", isolation: call.job.isolation });
  }

  #abandon(id: number, call: LiveCall, outcome: Outcome): void {
    if (call.stopTimer) return;
    this.#withdraw(id, call);
    call.job.settle(outcome);
  }

  /** The guest keeps to the limits on notes and requests, so a runner that does not is flooding the host. */
  #note(text: string, call: LiveCall): void {
    if (call.noted > call.loaded.settings.logBytes) throw new Error("notes beyond the limit");
    call.noted += noteCost(text);
    if (!call.stopTimer) call.job.note(text);
  }

  #end(id: number, call: LiveCall, outcome: Outcome | undefined): void {
    this.calls.delete(id);
    this.finished++;
    call.loaded.live--;
    call.loaded.touched = true;
    if (call.stopTimer) {
      clearTimeout(call.stopTimer);
      this.stopping--;
    } else if (outcome) call.job.settle(outcome);
    this.#events.onRoom(this);
  }

  #serve({ call: id, ref, text, bytes }: Frame, call: LiveCall): void {
    if (++call.unanswered > call.loaded.settings.requestsInFlight)
      throw new Error("requests beyond the limit");
    if (call.stopTimer) return;
    if (call.unanswered === 1) this.loneRequests++;
    const size = text.length + (bytes?.length ?? 0);
    this.#heldBytes += size;
    const answer = (kind: Kind, json: string, payload?: Uint8Array): void => {
      call.unanswered--;
      this.#heldBytes -= size;
      if (this.calls.get(id) === call)
        this.connection.send({ kind, call: id, ref, text: json, bytes: payload });
    };
    const deliver: Deliver = (reply) => {
      answer(Kind.Reply, JSON.stringify(reply.value ?? null), reply.bytes);
      return this.connection.drained;
    };
    const answering =
      this.#heldBytes > maxHeldBytes ? Promise.reject(tooMuchHeld()) : call.job.request(text, bytes, deliver);
    answering.catch(({ code, message, hint, retryable, retryAfterMs }: SkillcellError) =>
      answer(
        Kind.Refuse,
        JSON.stringify({ code, message, hint, retryable, retryAfterMs } satisfies WireError),
      ),
    );
  }
}

function tooMuchHeld(): SkillcellError {
  return new SkillcellError("overloaded", "Requests that carry over 256 MB in all are already under way.", {
    hint: "Await large writes and uploads one at a time.",
  });
}
