import { optionNames } from "../model/arguments.ts";
import type { BackupReport, RestoreReport, StoreOptions } from "./place.ts";

// A misspelt name would mean the default store.
const placeNames = { home: true, database: true, masterKey: true } as const;
const checkPlace = optionNames<StoreOptions>(placeNames);
const checkRestoring = optionNames<StoreOptions & { keyFile?: string }>({ ...placeNames, keyFile: true });

/** Writes an encrypted copy of a store, which may be in use, with the home's workspaces and policy. */
export async function backup(file: string, options: StoreOptions = {}): Promise<BackupReport> {
  checkPlace(options);
  return (await import("./backup.ts")).backup(file, options);
}

/** Fills an empty store, of either kind, from a backup. `keyFile` holds the backup's master key. */
export async function restore(
  file: string,
  options: StoreOptions & { keyFile?: string } = {},
): Promise<RestoreReport> {
  checkRestoring(options);
  return (await import("./restore.ts")).restore(file, options);
}

/** Copies an idle store into an empty one: a PostgreSQL URL or a SQLite file. */
export async function moveStore(
  to: string,
  options: StoreOptions = {},
): Promise<{ from: string; to: string; rows: number }> {
  checkPlace(options);
  return (await import("./move.ts")).moveStore(to, options);
}
