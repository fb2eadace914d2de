import type IsolatedVm from "isolated-vm";
import { type Frame, Kind, type Loss } from "../protocol/frames.ts";
import { ToGuest } from "../protocol/guest.ts";
import { LiveTable } from "../protocol/live-table.ts";
import type { Send } from "../runner/channel.ts";
import { compileBoot } from "./guest-code.ts";
import { IdleSlots } from "./idle-slots.ts";
import { createIsolate } from "./ivm.ts";
import { Slot, type SlotHome } from "./slot.ts";
import { Turns } from "./turns.ts";

/** A context is made in two steps, and with several under way the thread does not idle between them. */
const maxSpares = 6;

/** One isolate, with a thread that runs its contexts' turns one after another. */
export class Cell implements SlotHome {
  readonly isolate: IsolatedVm.Isolate;
  readonly boot: IsolatedVm.Script;
  readonly send: Send;
  readonly memoryMb: number;
  readonly idle: IdleSlots;
  /** The slots with a call, by call. */
  readonly busy = new LiveTable<number, Slot>();
  readonly turns: Turns<Slot> = new Turns(() => this.#turnEnding());
  dead = false;
  onVacated: (call: number) => void = () => {};
  readonly #spares: Slot[] = [];
  /** How many calls have had to wait for a context to be made. */
  #waits = 0;
  #opened = 0;
  #calls = 0;
  /** Cancelled calls whose code is still running. */
  readonly #stopping: number[] = [];
  /** The last turn with an unhandled rejection, and the slot that all such turns in a row belonged to, if one did. */
  #rejections: { turn: number; only: Slot | undefined } | undefined;

  constructor(memoryMb: number, send: Send) {
    this.memoryMb = memoryMb;
    this.send = send;
    this.idle = new IdleSlots(Math.min(memoryMb, 256));
    this.isolate = createIsolate(memoryMb, (thrown) => this.#rejected(thrown));
    this.boot = compileBoot(this.isolate, memoryMb);
    this.#spares.push(new Slot(this));
  }

  start(call: Frame, bundle: Promise<IsolatedVm.Script>): void {
    let slot = this.idle.take(call.session ?? 0);
    if (!slot) {
      slot = this.#spares.shift() ?? new Slot(this);
      if (!slot.made) this.#waits++;
      this.#opened++;
      this.#calls += 32;
    }
    this.busy.set(call.call, slot);
    slot.start(call, bundle);
  }

  /** Takes a call away from its slot, without telling the host. */
  withdraw(call: number): void {
    this.busy.get(call)?.close();
    this.busy.delete(call);
  }

  cancel(call: number): void {
    const slot = this.busy.get(call);
    const running = slot !== undefined && this.turns.running === slot;
    if (!running) slot?.post(ToGuest.Abort, 0, "");
    this.withdraw(call);
    this.onVacated(call);
    // Until the code has really stopped, the host hears nothing, and kills this process if that lasts.
    if (running) this.#stopping.push(call);
    else this.send({ kind: Kind.Ended, call, ref: 0, text: "" });
  }

  /**
   * A skill that has needed a second context is likely to need more, and gets one spare more each time that it
   * outruns them. They are made while the call's result travels.
   */
  onFirstCall(): void {
    const wanted = Math.min(this.#opened - 1, this.#waits, maxSpares, Math.max(2, this.memoryMb / 16));
    while (this.#spares.length < wanted) this.#spares.push(new Slot(this));
  }

  get stopping(): boolean {
    return this.#stopping.length > 0;
  }

  checkAlive(): void {
    if (this.dead || !this.isolate.isDisposed) return;
    const alone = this.busy.size === 1 && this.idle.holdsOnly(this.busy.values()[0]?.session ?? 0);
    this.dispose(alone ? "memory" : "shared_memory");
  }

  /**
   * Reading a rejected value runs its getters after the turn's microtasks. What they start falls into the next
   * turn, which may be another session's and so is not told the value.
   */
  #rejected(thrown: unknown): void {
    const { running, ended: turn } = this.turns;
    const last = this.#rejections;
    const isOwn = !last || turn > last.turn + 1 || last.only === running;
    this.#rejections = { turn, only: isOwn ? running : undefined };
    running?.fail(isOwn ? thrown : new Error("A promise was rejected, and nothing handled it."));
  }

  #turnEnding(): void {
    this.checkAlive();
    if (this.#stopping.length === 0) return;
    for (const call of this.#stopping.splice(0)) this.send({ kind: Kind.Ended, call, ref: 0, text: "" });
  }

  vacated(slot: Slot, reusable: boolean): void {
    const { call } = slot.call as Frame;
    slot.call = undefined;
    this.busy.delete(call);
    if (reusable && slot.session !== 0) this.idle.put(slot);
    else slot.close();
    if (++this.#calls > 256) this.#relieve();
    this.onVacated(call);
  }

  dispose(loss: Loss): void {
    this.dead = true;
    for (const [call, slot] of this.busy.entries()) {
      const runsOn = this.turns.running === slot;
      if (runsOn) this.#stopping.push(call);
      this.withdraw(call);
      this.send({ kind: Kind.Lost, call, ref: Number(runsOn), text: loss });
      this.onVacated(call);
    }
    if (!this.isolate.isDisposed) this.isolate.dispose();
  }

  /** Idle sessions share the isolate's memory limit with running calls, so they give way. */
  #relieve(): void {
    this.#calls = 0;
    this.isolate.getHeapStatistics().then(
      (heap) => {
        const usedMb = (heap.used_heap_size + heap.externally_allocated_size) / 2 ** 20;
        if (usedMb > this.memoryMb * 0.6) this.idle.dropOldest(Math.floor(this.idle.size / 4));
      },
      () => {},
    );
  }
}
