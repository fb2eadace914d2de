import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { ownFile } from "../installation.ts";

/** About 1,000 pages of audit records, which is SQLite's own interval. A command never makes so many. */
const commitsPerCopy = 256;

/**
 * SQLite copies its log into the database during some commit, and every call would wait for the disk meanwhile.
 * A thread does most of that beforehand. If it fails, the commits still do it all.
 */
export class LogCopier {
  readonly #path: string;
  #commits = 0;
  #thread: Worker | undefined;
  #busy = false;
  #exited: Promise<unknown> | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  committed(): void {
    if (++this.#commits % commitsPerCopy !== 0 || this.#busy) return;
    this.#busy = true;
    try {
      this.#thread ??= this.#start();
      this.#thread.postMessage(true);
    } catch {
      // This process may have no threads, and the commit has succeeded.
    }
  }

  async close(): Promise<void> {
    this.#busy = true;
    this.#thread?.removeAllListeners("message").ref();
    this.#thread?.postMessage(false);
    await this.#exited;
  }

  #start(): Worker {
    const script = ownFile("dist", "host", "log-worker.js");
    const thread = new Worker(script, { workerData: this.#path, execArgv: [] });
    this.#exited = once(thread, "exit").catch(() => {});
    thread.on("message", () => {
      this.#busy = false;
    });
    thread.unref();
    return thread;
  }
}
