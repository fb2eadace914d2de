/** `workspace` is `ctx.fs`, and `tmp` is `ctx.tmp`. */
export type Area = "workspace" | "tmp";

export interface FileStat {
  type: "file" | "directory";
  size: number;
  modifiedMs: number;
}

export interface FetchHead {
  status: number;
  statusText: string;
  headers: [string, string][];
  url: string;
  redirected: boolean;
  /** False when `fetch.read` has more of the body. */
  done: boolean;
}

/** All that a skill can ask of the host. "Bytes" travel beside the JSON, in the request or the reply. */
export interface Requests {
  /** Replies with bytes. */
  "fs.read": { args: { area: Area; path: string }; reply: null };
  /** Takes bytes. Without `flag`, they replace the file. With `a` they are appended, and with `wx` it must be new. */
  "fs.write": { args: { area: Area; path: string; flag?: "a" | "wx" }; reply: null };
  "fs.list": { args: { area: Area; path: string }; reply: string[] };
  "fs.stat": { args: { area: Area; path: string }; reply: FileStat };
  "fs.remove": { args: { area: Area; path: string }; reply: null };
  /** `value` is absent when there is no such key. */
  "kv.get": { args: { key: string }; reply: { value?: unknown } };
  "kv.set": { args: { key: string; value: unknown }; reply: null };
  "kv.delete": { args: { key: string }; reply: null };
  "kv.list": { args: { prefix: string }; reply: string[] };
  tool: { args: { name: string; input: unknown }; reply: unknown };
  /** Takes bytes. */
  attach: { args: { name: string }; reply: null };
  /** Replies with the bytes of a packaged file, by its path in the skill's folder. */
  asset: { args: { path: string }; reply: null };
  /** Takes the body as bytes, and replies with the start of the decoded body. The skill picks `id`. */
  fetch: {
    args: {
      id: number;
      url: string;
      method: string;
      headers: [string, string][];
      redirect: "follow" | "manual" | "error";
    };
    reply: FetchHead;
  };
  /** Replies with the body's next bytes. */
  "fetch.read": { args: { id: number }; reply: { done: boolean } };
  "fetch.abort": { args: { id: number }; reply: null };
  /** Takes the bytes to sign. The reply is a placeholder too, bound to the same origins as the secret. */
  "secret.hmac": {
    args: {
      name: string;
      hash: "sha1" | "sha256" | "sha384" | "sha512";
      encoding: "hex" | "base64" | "base64url";
    };
    reply: string;
  };
}

export type RequestName = keyof Requests;
export type Args<Name extends RequestName> = Requests[Name]["args"];
/** A request's JSON. */
export type Request = { [Name in RequestName]: { op: Name } & Args<Name> }[RequestName];

/** What a skill tells the host without waiting for an answer. */
export type Note =
  | { type: "log"; level: "debug" | "info" | "warn" | "error"; message: string }
  | { type: "progress"; message?: string; progress?: number; total?: number }
  | { type: "step"; name: string; startedAt: number; durationMs: number; attempts: number; error?: string };

/** An error as it crosses the channel, in either direction. */
export interface WireError {
  name?: string;
  code?: string;
  message: string;
  hint?: string;
  retryable?: boolean;
  retryAfterMs?: number;
  stack?: string;
  cause?: WireError;
  /** The skill did not throw: it returned a value that cannot be sent. */
  unsendable?: true;
}

/** What `ctx.secret(name)` returns. No part of a URL or header escapes these characters. */
export function secretPlaceholder(name: string): string {
  return `skillcell-secret.${name}.placeholder`;
}
