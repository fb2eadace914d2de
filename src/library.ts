import { type Agent, createAgent } from "./agent/agent.ts";
import type { AgentSettings } from "./agent/types.ts";
import { Servers } from "./http/lazy.ts";
import type { RunningServer, ServeOptions } from "./http/server.ts";
import { invalid, optionNames } from "./model/arguments.ts";
import { traceCall } from "./monitoring/tracing.ts";
import type { Registry } from "./registry/registry.ts";
import { type Core, type RuntimeOptions as CoreOptions, openCore } from "./runtime/core.ts";
import { createInstall, type Install } from "./runtime/install.ts";
import { type Usage, type UsageQuery, usage } from "./runtime/usage.ts";
import { createDiscovery, type Discovery } from "./search/discovery.ts";
import { createOrchestration, type Orchestration } from "./workflows/lazy.ts";

export interface RuntimeOptions extends CoreOptions {
  /** The model behind `runtime.agent`, and its gate. */
  agent?: AgentSettings;
}

/** Everything that Skillcell can do. The command, the HTTP API and MCP are thin layers over it. */
export interface Runtime extends Core, Discovery, Orchestration {
  agent: Agent;
  install: Install;
  list: Registry["list"];
  /** How much and how well the skills were used, and which were not. */
  stats(query?: UsageQuery): Promise<Usage>;
  /** Starts the HTTP API, and a worker. Closing the runtime drains it first. */
  serve(options?: ServeOptions): Promise<RunningServer>;
  [Symbol.asyncDispose](): Promise<void>;
}

const checkNames = optionNames<RuntimeOptions>({
  ...{ home: true, policy: true, workspace: true, database: true, masterKey: true, resolveSecret: true },
  ...{ logger: true, spareRunner: true, embeddings: true, agent: true, standIns: true },
});

export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  if (typeof options !== "object" || options === null) {
    throw invalid("The runtime's options are not an object.", "Give an object, such as { home, policy }.");
  }
  checkNames(options);
  const { extensions, offered } = createOrchestration(() => core);
  const core: Core = await openCore(options, extensions);
  core.onCall(traceCall);
  const servers = new Servers();
  const discovery = createDiscovery(core, options.embeddings);
  const runtime: Runtime = {
    ...core,
    ...offered,
    ...discovery,
    agent: createAgent({ ...core, ...discovery }, options.agent),
    install: createInstall(core.registry, core.internals.network, core.policy.net.allowPrivate),
    stats: (query) => usage(core, query),
    list: (target) => core.registry.list(target),
    async serve(serveOptions) {
      if (core.internals.invoker.closed) throw core.internals.invoker.closed;
      const server = await servers.start(runtime, serveOptions);
      // The API accepts schedules and leaves runs to be gone on with, so somebody has to see to them.
      await runtime.startWorker();
      return server;
    },
    // Without a server nothing is awaited, so that the very next call is refused.
    close: async ({ graceMs = 5000 } = {}) =>
      core.close({ graceMs: servers.any ? await servers.drain(runtime, graceMs) : graceMs }),
    [Symbol.asyncDispose]: () => runtime.close(),
  };
  return runtime;
}
