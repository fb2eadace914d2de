import { invalid } from "../model/arguments.ts";
import { SkillcellError } from "../model/errors.ts";
import type { Dialect } from "./schema.ts";

/** Worth another try. Tenants see it, so it does not say where the database is. */
export class ConnectionLost extends SkillcellError {
  constructor(cause: unknown) {
    super("unavailable", "The connection to the database failed or timed out.", {
      hint: "Try again shortly.",
      cause,
    });
  }
}

export class KeyRotated extends SkillcellError {
  constructor() {
    super("unavailable", "The master key was rotated, and this host has the old one.", {
      hint: "Restart it with the new key.",
    });
  }
}

/** PostgreSQL rolled the transaction back so that another could go on. Running it again is safe. */
export const isDeadlock = (error: unknown): boolean => (error as { code?: string })?.code === "40P01";

export const isDiskFull = (error: unknown): boolean =>
  ["SQLITE_FULL", "53100"].includes(`${(error as { code?: string })?.code}`);

/** PostgreSQL's code for a role that lacks a privilege. */
export const notPermitted = "42501";

export function storeClosed(): SkillcellError {
  return new SkillcellError("unavailable", "The runtime is closed.", {
    hint: "Await its work before `close()`, or open another with `createRuntime`.",
  });
}

export function dialectOf(location: string): Dialect {
  if (/^postgres(ql)?:\/\//i.test(location)) return "postgres";
  if (!/:\/\/|\bpassword=/.test(location)) return "sqlite";
  throw invalid(
    "The database is neither a PostgreSQL URL nor a file's path.",
    "Write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, without quotes or spaces.",
  );
}

/** Where a store is, without the credentials that its URL may hold. */
export function describeLocation(location: string): string {
  if (dialectOf(location) === "sqlite") return location;
  const url = URL.parse(location);
  // An @ further on means that an unescaped password has spilled into the host or path.
  const plain = url && !`${url.pathname}${url.search}${url.hash}`.includes("@");
  return plain ? `PostgreSQL at ${url.host}${url.pathname}` : "PostgreSQL";
}

/** Tells the operator why a store did not open. */
export function openFailure(location: string, thrown: unknown): unknown {
  const cause = thrown instanceof ConnectionLost ? thrown.cause : thrown;
  if (cause instanceof SkillcellError) return cause;
  const { code = "", message } = cause as NodeJS.ErrnoException;
  const where = describeLocation(location);
  if (dialectOf(location) === "postgres") {
    const reason = where === "PostgreSQL" ? code || "no answer" : message || code;
    return new SkillcellError("unavailable", `${where} cannot be used: ${reason}.`, {
      hint:
        code === notPermitted
          ? "Make the URL's user the database's owner, or run as that owner: GRANT CREATE ON SCHEMA public TO the user."
          : "Check that the server runs, that the database exists, and the URL's user and password. Percent-encode any of @ / ? # in a password.",
    });
  }
  const damaged = /^SQLITE_(NOTADB|CORRUPT)/.test(code);
  const problem = damaged ? "is damaged or is not a Skillcell store" : "cannot be opened";
  return new SkillcellError("unavailable", `${where} ${problem}: ${message}.`, {
    hint: damaged
      ? "Move it aside, with its -wal and -shm files, and run `skillcell restore FILE`."
      : "Check that its folder exists, is writable and has room.",
    retryable: false,
  });
}
