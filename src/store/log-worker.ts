// The thread that copies SQLite's write-ahead log into the database; see `log-copier.ts`.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import Database from "better-sqlite3";

const file = new Database(workerData as string, { fileMustExist: true });
const port = parentPort as MessagePort;
port.on("message", (goesOn: boolean) => {
  if (goesOn) return port.postMessage(file.pragma("wal_checkpoint(passive)"));
  file.close();
  port.close();
});
