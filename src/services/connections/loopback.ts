import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../../kernel/invoke/log.ts";

/** Fixed, because most providers want the redirect URL registered with its port. */
export const loopbackUrl = "http://127.0.0.1:8765";

const lastPageMs = 2000;

/** Serves the pages for connecting in a process that runs no server: a command, MCP over stdio, or a program. */
export class Loopback {
  readonly #listener: RequestListener;
  readonly #log: Log;
  readonly #servers = new Map<string, Promise<Server | undefined>>();
  #answering = 0;
  #closed = false;

  constructor(listener: RequestListener, log: Log) {
    this.#listener = listener;
    this.#log = log;
  }

  /** Does nothing unless the URL is a port on this machine's loopback. It keeps no process alive. */
  async listen(url: string): Promise<void> {
    const port = /^http:\/\/(?:127\.0\.0\.1|localhost):(\d+)$/.exec(url)?.[1];
    if (!port || this.#closed) return;
    if (!this.#servers.has(port)) this.#servers.set(port, this.#open(port));
    await this.#servers.get(port);
  }

  async close(): Promise<void> {
    this.#closed = true;
    const servers = await Promise.all(this.#servers.values());
    // A command ends as soon as the connection is stored, which is just before the browser is told so.
    for (const until = Date.now() + lastPageMs; this.#answering > 0 && Date.now() < until; ) await sleep(5);
    for (const server of servers) server?.close().closeAllConnections();
  }

  async #open(port: string): Promise<Server | undefined> {
    const server = createServer(this.#listener).unref();
    server.on("request", (_, outgoing) => {
      this.#answering++;
      outgoing.once("close", () => this.#answering--);
    });
    try {
      await once(server.listen(Number(port), "127.0.0.1"), "listening");
      return server.on("error", (err) => this.#log.error({ err }, "A connection could not be accepted"));
    } catch (err) {
      // Most likely another Skillcell of this home has the port, and it serves the same links.
      this.#log.info({ err, port }, "The pages for connecting are left to whoever has their port");
      this.#servers.delete(port);
      return undefined;
    }
  }
}
