import { addAbortListener } from "node:events";
import { lstat, readdir, unlink } from "node:fs/promises";
import { join } from "node:path";
import type { SkillcellError } from "../../../model/errors.ts";
import { draftPrefix } from "./names.ts";

/** `entries` are files and folders. */
export interface Amount {
  bytes: number;
  entries: number;
}

export interface Capacity extends Amount {
  refusal(): SkillcellError;
}

const abandonedDraftMs = 3_600_000;

/** How full a folder is: a running total, corrected now and then if others write there too. */
export class Usage {
  readonly #shared: string[] | undefined;
  readonly #turns = new Map<string, Promise<unknown>>();
  #total: Amount = { bytes: 0, entries: 0 };
  /** Growth that is in the total, but perhaps not yet on disk. */
  readonly #pending: Amount = { bytes: 0, entries: 0 };
  #measuring: Promise<void> | undefined;
  #measuredAt = Number.NEGATIVE_INFINITY;
  #measureMs = 0;

  /** `shared` are the folders to measure. One that starts empty and changes only through this object needs none. */
  constructor(shared?: string[]) {
    this.#shared = shared;
  }

  /** Changes of one path run in order, so that each sees what the last one left. All the places in line are taken at once. */
  inTurn(root: string, paths: string[], work: () => Promise<void>): Promise<void> {
    const keys = paths.map((path) => join(root, path));
    const turn = Promise.allSettled(keys.map((key) => this.#turns.get(key)))
      .then(work)
      .finally(() => {
        for (const key of keys) if (this.#turns.get(key) === turn) this.#turns.delete(key);
      });
    for (const key of keys) this.#turns.set(key, turn);
    return turn;
  }

  /** Runs `work` if the change fits. One that takes no more room always does. */
  async spend(
    change: Amount,
    capacity: Capacity,
    signal: AbortSignal,
    work: () => Promise<void>,
  ): Promise<void> {
    const growth = { bytes: Math.max(change.bytes, 0), entries: Math.max(change.entries, 0) };
    const fits = () =>
      (growth.bytes === 0 || this.#total.bytes + growth.bytes <= capacity.bytes) &&
      (growth.entries === 0 || this.#total.entries + growth.entries <= capacity.entries);
    if (this.#shared !== undefined && growth.bytes + growth.entries > 0) {
      // Walking takes a small share of the time, however large the folder and however often it is full.
      const trustedMs = fits() ? Math.max(5000, 100 * this.#measureMs) : 10 * this.#measureMs;
      if (performance.now() - this.#measuredAt >= trustedMs) {
        this.#measuring ??= this.#measure(this.#shared, capacity);
      }
    }
    while (this.#measuring) {
      // A call that has ended does not wait for the walk of a large tree.
      const ended = Promise.withResolvers();
      using _listener = addAbortListener(signal, ended.resolve);
      await Promise.race([this.#measuring, ended.promise]);
      signal.throwIfAborted();
    }
    if (!fits()) throw capacity.refusal();
    add(this.#total, growth, 1);
    add(this.#pending, growth, 1);
    try {
      await work();
      add(this.#total, change, 1);
    } catch (error) {
      // Folders may have been made on the way, but no content.
      this.#total.entries += Math.max(growth.entries - 1, 0);
      throw error;
    } finally {
      add(this.#total, growth, -1);
      add(this.#pending, growth, -1);
    }
  }

  async #measure(roots: string[], capacity: Amount): Promise<void> {
    const began = performance.now();
    const found = { ...this.#pending };
    const folders = [...roots];
    for (const folder of folders) {
      // The exact size of an overfull folder is of no use.
      if (found.bytes > 2 * capacity.bytes || found.entries > 2 * capacity.entries) break;
      const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
      found.entries += entries.length;
      while (entries.length > 0) {
        const sizes = entries.splice(-64).map((entry) => {
          if (entry.isDirectory()) folders.push(join(folder, entry.name));
          return entry.isFile() ? sizeOf(folder, entry.name).catch(() => 0) : 0;
        });
        for (const size of await Promise.all(sizes)) found.bytes += size;
      }
    }
    this.#total = found;
    this.#measuredAt = performance.now();
    this.#measureMs = this.#measuredAt - began;
    this.#measuring = undefined;
  }
}

/** A draft is counted by its writer, and one that a killed host left is removed. */
async function sizeOf(folder: string, name: string): Promise<number> {
  const { size, mtimeMs } = await lstat(join(folder, name));
  if (!name.startsWith(draftPrefix)) return size;
  if (Date.now() - mtimeMs > abandonedDraftMs) await unlink(join(folder, name));
  return 0;
}

function add(total: Amount, amount: Amount, sign: 1 | -1): void {
  total.bytes += sign * amount.bytes;
  total.entries += sign * amount.entries;
}
