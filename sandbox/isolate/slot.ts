import type IsolatedVm from "isolated-vm";
import { type Frame, Kind } from "../protocol/frames.ts";
import { bootNames, FromGuest, lateMs, ToGuest } from "../protocol/guest.ts";
import type { Send } from "../runner/channel.ts";
import { CallTimers } from "../runner/timers.ts";
import { ivm } from "./ivm.ts";
import { moveBytes, nativeBridge } from "./native-bridge.ts";
import type { TurnOwner, Turns } from "./turns.ts";

/** What a slot needs of its isolate. */
export interface SlotHome {
  readonly isolate: IsolatedVm.Isolate;
  readonly boot: IsolatedVm.Script;
  readonly send: Send;
  readonly turns: Turns<Slot>;
  /** Ends every call if the isolate has run out of memory. */
  checkAlive(): void;
  /** A new slot's first call is on its way to the thread. */
  onFirstCall(): void;
  /** The slot's call ended. */
  vacated(slot: Slot, reusable: boolean): void;
}

const byReference = { reference: true } as const;

/** One V8 context. It belongs to one session, and runs one call at a time. */
export class Slot implements TurnOwner {
  session = 0;
  /** The Call frame being served. Without one, nothing that the guest says is heard. */
  call: Frame | undefined;
  closed = false;
  /** Whether the call stays, however long it waits: it has computed at length, or the host was asked already. */
  pinned = false;
  readonly #home: SlotHome;
  readonly #handles: { release(): void }[] = [];
  readonly #ready: Promise<void>;
  #context: IsolatedVm.Context | undefined;
  #receive: IsolatedVm.Reference | undefined;
  #defined = false;
  #started = false;
  #postedAt = 0;
  #turns = 0;
  #outcome: Frame | undefined;
  #reusable = true;
  #timers: CallTimers | undefined;

  constructor(home: SlotHome) {
    this.#home = home;
    this.#ready = this.#open();
    // A spare slot has no call to fail yet.
    this.#ready.catch(() => {});
  }

  get made(): boolean {
    return this.#context !== undefined;
  }

  /** Whether the call has not begun, and has waited so long that the guest will ask before it does. */
  get movable(): boolean {
    return !this.#started && Date.now() - this.#postedAt > lateMs;
  }

  /** Whether it has work for the isolate's thread. */
  get waiting(): boolean {
    return this.#turns > 0;
  }

  start(call: Frame, bundle: Promise<IsolatedVm.Script>): void {
    this.call = call;
    this.session = call.session ?? 0;
    this.#started = false;
    this.pinned = false;
    this.#postedAt = Date.now();
    if (this.#defined) {
      this.post(ToGuest.Start, this.#postedAt, call.text);
      return;
    }
    this.#turns++;
    Promise.all([bundle, this.#ready])
      .then(([script]) => {
        if (this.closed) return;
        this.#defined = true;
        // The bundle's script counts as the start of this slot's turn, so the turn before must end by itself.
        this.#home.turns.flush();
        script.runIgnored(this.#context as IsolatedVm.Context);
        this.post(ToGuest.Start, this.#postedAt, call.text);
        this.#home.onFirstCall();
      })
      .catch((thrown) => this.fail(thrown))
      .then(() => this.#leave());
  }

  post(type: ToGuest, ref: number, text: string, bytes?: Uint8Array): void {
    if (!this.#defined || this.#outcome || this.closed) return;
    this.#turns++;
    const args = bytes ? [type, ref, text, moveBytes(bytes)] : [type, ref, text];
    this.#home.turns.post(this, this.#receive as IsolatedVm.Reference, args);
  }

  /** Work already posted may still run, but can no longer reach anything. */
  close(): void {
    this.closed = true;
    this.call = undefined;
    this.#timers?.clearAll();
    // A turn that is held back still needs its handles.
    if (this.#turns > 0) this.#home.turns.flush();
    if (this.#defined) this.#release();
    else this.#ready.then(this.#release, this.#release);
  }

  readonly #release = (): void => {
    for (const handle of this.#handles.splice(0)) handle.release();
  };

  async #open(): Promise<void> {
    const { isolate, boot, turns } = this.#home;
    const hold = async <Handle extends { release(): void }>(make: () => Promise<Handle>): Promise<Handle> => {
      this.#turns++;
      const handle = await turns.track(this, make);
      this.#handles.push(handle);
      return handle;
    };
    const context = await hold(() => isolate.createContext());
    const bridge = nativeBridge(turns, () => {
      this.#started = true;
      return !this.closed;
    });
    this.#handles.push(bridge);
    this.#receive = await hold(() => {
      context.global.setIgnored(bootNames.send, new ivm.Callback(this.#hear, { ignored: true }));
      context.global.setIgnored(bootNames.runner, bridge.reference);
      return boot.run(context, byReference);
    });
    this.#context = context;
  }

  readonly #hear = (type: FromGuest, ref: number, text: string, bytes: ArrayBuffer | undefined): void => {
    if (type === FromGuest.Began) {
      this.#home.turns.endUpTo(ref);
      return;
    }
    if (!this.call || this.#outcome) return;
    const { call } = this.call;
    if (type === FromGuest.Result || type === FromGuest.Failure) {
      this.#outcome = { kind: type === FromGuest.Result ? Kind.Result : Kind.Failure, call, ref: 0, text };
      this.#reusable = ref === 0;
    } else if (type === FromGuest.SetTimer) {
      this.#timers ??= new CallTimers((timer) => this.post(ToGuest.Timer, timer, ""));
      this.#timers.set(ref, Number(text));
    } else if (type === FromGuest.ClearTimer) {
      this.#timers?.clear(ref);
    } else {
      const kind = type === FromGuest.Request ? Kind.Request : Kind.Note;
      this.#home.send({ kind, call, ref: ref >>> 0, text, bytes: bytes && new Uint8Array(bytes) });
    }
    this.#started = true;
  };

  turnEnded(): void {
    if (this.#defined) this.#started = true;
    this.#leave();
  }

  /** An unhandled rejection, or a bundle that does not compile, overrules any result. */
  fail(thrown: unknown): void {
    this.#home.checkAlive();
    if (!this.call) return;
    const { name, message, stack } = thrown instanceof Error ? thrown : new Error(String(thrown));
    const text = JSON.stringify({ name, message: message.slice(0, 4000), stack: stack?.slice(0, 8000) });
    if (this.#outcome?.kind !== Kind.Failure)
      this.#outcome = { kind: Kind.Failure, call: this.call.call, ref: 0, text };
    this.#reusable = false;
  }

  /** A result counts only once the context has stopped running, or leftover work could outlive its deadline. */
  #leave(): void {
    const outcome = this.#outcome;
    if (--this.#turns > 0 || !outcome || !this.call) return;
    this.#outcome = undefined;
    this.#timers?.clearAll();
    this.#home.send(outcome);
    this.#home.vacated(this, this.#reusable);
  }
}
