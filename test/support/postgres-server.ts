import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, globSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import pg from "pg";

export const initdb = [
  ...(process.env.PATH ?? "").split(delimiter),
  ...globSync("/usr/lib/postgresql/*/bin"),
  ...globSync([".toolchain/bin", ".toolchain/*/bin"]),
]
  .map((directory) => resolve(directory, "initdb"))
  .find(existsSync);

// PostgreSQL refuses to run as root; 65534 is "nobody".
export const account = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

/** A new data folder. A run of the tests makes one first, since copying that takes a tenth as long as initdb. */
export function newCluster(): string {
  const data = mkdtempSync(join(tmpdir(), "skillcell-postgres-"));
  if (account) chownSync(data, account.uid, account.gid);
  const template = process.env.SKILLCELL_TEST_CLUSTER;
  const flags = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"];
  if (template) execFileSync("cp", ["-R", `${template}/.`, data], { ...account, cwd: data });
  else execFileSync(realpathSync(initdb ?? "initdb"), [...flags, data], { ...account, cwd: data });
  return data;
}

/** A throwaway server on loopback. */
export class Postgres {
  readonly #programs = dirname(realpathSync(initdb ?? "initdb"));
  readonly #data = newCluster();
  readonly #options = { ...account, cwd: this.#data };
  readonly #port: number;
  readonly #durable: boolean;
  #server: ChildProcess | undefined;
  #made = 0;

  constructor(port: number, { durable = false } = {}) {
    this.#durable = durable;
    this.#port = port;
  }

  async start(): Promise<void> {
    const settings = [
      "listen_addresses=127.0.0.1",
      `port=${this.#port}`,
      "unix_socket_directories=",
      `fsync=${this.#durable}`,
      "shared_buffers=32MB",
      "max_connections=200",
    ];
    const flags = ["-D", this.#data, ...settings.flatMap((setting) => ["-c", setting])];
    const server = spawn(join(this.#programs, "postgres"), flags, {
      ...this.#options,
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.#server = server;
    await new Promise<void>((ready, failed) => {
      let log = "";
      server.stderr.on("data", (chunk) => {
        log = log.slice(-2000) + chunk;
        if (log.includes("ready to accept connections")) ready();
      });
      server.on("error", failed).on("close", () => failed(new Error(`PostgreSQL did not start:\n${log}`)));
    });
  }

  /** Ends every connection, as a shutdown does; with `crash`, without a word to the clients or the disk. */
  async stop({ crash = false } = {}): Promise<void> {
    const server = this.#server;
    if (server?.kill(crash ? "SIGQUIT" : "SIGINT")) await once(server, "exit");
  }

  async restart(options?: { crash?: boolean }): Promise<void> {
    await this.stop(options);
    await this.start();
  }

  /** The URL of a new, empty database. */
  async database(): Promise<string> {
    const url = `postgres://postgres@127.0.0.1:${this.#port}`;
    const name = `test_${++this.#made}`;
    const client = new pg.Client(`${url}/postgres`);
    await client.connect();
    await client.query(`create database ${name}`).finally(() => client.end());
    return `${url}/${name}`;
  }

  async dispose(): Promise<void> {
    await this.stop({ crash: true });
    rmSync(this.#data, { recursive: true, force: true });
  }
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}
