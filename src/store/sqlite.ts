import { closeSync, existsSync, openSync, realpathSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import {
  CompiledQuery,
  type DatabaseConnection,
  type Dialect,
  type Kysely,
  SqliteAdapter,
  SqliteDialect,
  type SqliteDialectConfig,
  SqliteDriver,
} from "kysely";
import { LRUCache } from "lru-cache";
import { LogCopier } from "./log-copier.ts";

const lockWaitMs = 30_000;
const logBytes = 16 * 2 ** 20;

/**
 * Who waits for each file that is in use, in order. All stores of a process share this, because SQLite waits
 * for a lock by blocking the thread, on which the lock's holder would have to run.
 */
const queues = new Map<string, (() => void)[]>();

class TurnTakingDriver extends SqliteDriver {
  readonly #file: string;
  readonly #copier: LogCopier;

  constructor(config: SqliteDialectConfig, file: string) {
    super(config);
    this.#file = file;
    this.#copier = new LogCopier(file);
  }

  override async acquireConnection(): Promise<DatabaseConnection> {
    const queue = queues.get(this.#file);
    if (queue) await new Promise<void>((resolve) => queue.push(resolve));
    else queues.set(this.#file, []);
    return super.acquireConnection();
  }

  override async releaseConnection(): Promise<void> {
    const next = queues.get(this.#file)?.shift();
    if (next) next();
    else queues.delete(this.#file);
  }

  // A deferred transaction that reads and then writes fails at once if another process wrote in between.
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw("begin immediate"));
  }

  override async commitTransaction(connection: DatabaseConnection): Promise<void> {
    await super.commitTransaction(connection);
    this.#copier.committed();
  }

  override async destroy(): Promise<void> {
    await this.#copier.close();
    await super.destroy();
  }
}

/** Turns off Kysely's own lock, which wakes every waiter at each release. */
class UnlockedAdapter extends SqliteAdapter {
  override get supportsMultipleConnections(): boolean {
    return true;
  }
}

export function sqliteDialect(path: string): Dialect {
  // SQLite gives its journal files the mode of this one.
  // Closing a descriptor drops all of the process's locks on its file, so one in use is left alone.
  if (!existsSync(path)) closeSync(openSync(path, "a", 0o600));
  const file = new Database(path, { timeout: lockWaitMs });
  file.pragma("journal_mode = wal");
  // A commit survives a killed process. Power loss can cost the last commits, never the file.
  file.pragma("synchronous = normal");
  // Erased records and deleted secrets must not stay readable in free pages.
  file.pragma("secure_delete = on");
  // The log grows while a backup reads, and would otherwise keep that size.
  file.pragma(`journal_size_limit = ${logBytes}`);
  // Only a commit can finish the copy, which lets the log start again. By then the thread has left it little.
  file.pragma(`wal_autocheckpoint = ${logBytes / 4096 - 256}`);
  const statements = new LRUCache<string, Database.Statement>({
    max: 1000,
    memoMethod: (text) => file.prepare(text),
  });
  const database = {
    get inTransaction() {
      return file.inTransaction;
    },
    prepare: (text: string) => statements.memo(text),
    close: () => void file.close(),
  };
  const dialect = new SqliteDialect({ database });
  dialect.createDriver = () => new TurnTakingDriver({ database }, realpathSync(path));
  dialect.createAdapter = () => new UnlockedAdapter();
  return dialect;
}

/**
 * Empties the write-ahead log, which holds old copies of what was erased. Waiting blocks the process, so it
 * gives up on a long reader; the log is then overwritten by later commits.
 */
export async function clearLog<Tables>(db: Kysely<Tables>): Promise<void> {
  const attempt = (): Promise<{ rows: { log: number }[] }> =>
    db.connection().execute(async (connection) => {
      const pragma = (text: string) =>
        connection.executeQuery<{ log: number }>(CompiledQuery.raw(`pragma ${text}`));
      await pragma("busy_timeout = 100");
      return pragma("wal_checkpoint(truncate)").finally(() => pragma(`busy_timeout = ${lockWaitMs}`));
    });
  // SQLite answers -1 at once while another thread or process is copying the log.
  for (const until = Date.now() + lockWaitMs; Date.now() < until; await sleep(5))
    if ((await attempt()).rows[0]?.log !== -1) return;
}
