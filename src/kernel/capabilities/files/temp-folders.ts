import { createHash } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { randomHex } from "../../../model/ids.ts";
import type { CallScope } from "../scope.ts";
import { type Lock, tryLock } from "./lock.ts";
import { finishPlan, type Plan } from "./plan.ts";

const hostIdPattern = /^[0-9a-f]{16}(?=[-.])/;

/**
 * Calls' temp directories and plans, each named after its host. A host is alive while it holds its lock file. The
 * kernel ends the lock with the process, so reused PIDs and other PID namespaces cannot mislead a sweep.
 */
export class TempFolders {
  readonly #folders: string;
  readonly #locks: string;
  #host: { id: string; lock: Lock } | undefined;

  constructor(home: string) {
    this.#folders = join(home, "tmp");
    this.#locks = join(home, "hosts");
  }

  /** Returns the new directory's real path. */
  async create({ tenant, user, session, callId }: CallScope): Promise<string> {
    const { dir } = await import("tmp-promise");
    await mkdir(this.#folders, { recursive: true, mode: 0o700 });
    const key = createHash("sha256").update(JSON.stringify([tenant, user, session, callId]));
    const prefix = `${this.#hostId()}-${key.digest("hex").slice(0, 24)}`;
    return (await dir({ tmpdir: this.#folders, prefix, mode: 0o700, keep: true })).path;
  }

  /** Until the result is disposed, a sweep finishes the plan if this host dies. It is out of every skill's reach. */
  async keep(plan: Plan): Promise<AsyncDisposable | undefined> {
    if (plan.steps.length < 2) return undefined;
    const path = join(this.#locks, `${this.#hostId()}-${randomHex(16)}.plan`);
    const flush = plan.steps.some(({ was }) => was !== undefined);
    await writeFile(path, JSON.stringify(plan), { mode: 0o600, flush });
    return { [Symbol.asyncDispose]: () => this.remove(path) };
  }

  remove(path: string): Promise<void> {
    return rm(path, { recursive: true, force: true });
  }

  async sweep(): Promise<void> {
    const names = [...(await namesIn(this.#folders)), ...(await namesIn(this.#locks))];
    for (const id of new Set(names.flatMap((name) => hostIdPattern.exec(name) ?? []))) {
      const lock = tryLock(this.#lockPath(id));
      if (lock) await this.#finishPlans(id).finally(() => this.#clear(id, lock));
    }
  }

  async close(): Promise<void> {
    const host = this.#host;
    this.#host = undefined;
    if (host) await this.#clear(host.id, host.lock);
  }

  #hostId(): string {
    while (!this.#host) {
      const id = randomHex(16);
      const lock = tryLock(this.#lockPath(id));
      // A sweep can take the file for a dead host's in the moment before it is locked.
      if (lock && existsSync(this.#lockPath(id))) this.#host = { id, lock };
      else lock?.close();
    }
    return this.#host.id;
  }

  async #finishPlans(id: string): Promise<void> {
    for (const name of await namesIn(this.#locks)) {
      const path = join(this.#locks, name);
      if (name.startsWith(`${id}-`)) await finishPlan(path).finally(() => this.remove(path));
    }
  }

  async #clear(id: string, lock: Lock): Promise<void> {
    // Windows cannot remove an open file. Elsewhere it goes while locked, so that no host can still take it.
    if (process.platform === "win32") lock.close();
    try {
      rmSync(this.#lockPath(id), { force: true });
    } finally {
      lock.close();
    }
    for (const name of await namesIn(this.#folders)) {
      if (name.startsWith(`${id}-`)) await this.remove(join(this.#folders, name));
    }
  }

  #lockPath(id: string): string {
    return join(this.#locks, `${id}.lock`);
  }
}

async function namesIn(folder: string): Promise<string[]> {
  return existsSync(folder) ? readdir(folder) : [];
}
