import type { AuditFilter } from "../audit/filter.ts";
import type { Conversations } from "./conversations.ts";
import type { EvalCase } from "./eval/corpus.ts";
import type { EvalOptions, EvalReport } from "./eval/evaluate.ts";
import type { Api } from "./model.ts";
import type { Executed, ExecuteOptions, ExportedTool, ExportOptions, GivenCall } from "./own-loop.ts";
import type { Host } from "./turn-context.ts";
import type { Turns } from "./turns.ts";
import type { AgentSettings, ChatOptions, TurnOptions, TurnResult } from "./types.ts";

export interface Agent {
  /** Throws, saying what to set, unless a model is set up. Sends nothing. */
  ready(): Promise<void>;
  /** One turn. Once it has begun, whatever the model, a skill or a quota causes is in the result. */
  chat(message: string, options?: ChatOptions): Promise<TurnResult>;
  /** Goes on after an approval has been decided, or after a crash. Until then it answers `pending`. */
  resume(conversation: string, options?: TurnOptions): Promise<TurnResult>;
  conversations: Pick<Conversations, "list" | "get" | "delete">;
  /** Skills as tool definitions, for a loop of your own. */
  tools<Shape extends Api = "responses">(options?: ExportOptions<Shape>): Promise<ExportedTool<Shape>[]>;
  /** Runs a model's call of one of those tools. */
  execute(call: GivenCall, options?: ExecuteOptions): Promise<Executed>;
  evaluate(options?: EvalOptions): Promise<EvalReport>;
  /** Audited turns, as cases for `evaluate`. */
  corpus(filter?: AuditFilter): AsyncIterable<EvalCase & { traceId: string }>;
}

/** Each part loads on first use. */
export function createAgent(host: Host, settings: AgentSettings = {}): Agent {
  let made: Turns | undefined;
  async function turns(): Promise<Turns> {
    const { Turns } = await import("./turns.ts");
    made ??= new Turns(host, settings);
    return made;
  }
  const stored = async (): Promise<Conversations> =>
    new (await import("./conversations.ts")).Conversations(host.internals.store.db, host.internals.vault);
  return {
    ready: async () => void (await turns()),
    chat: async (message, options = {}) => (await turns()).chat(message, options),
    resume: async (conversation, options = {}) => (await turns()).resume(conversation, options),
    conversations: {
      list: async (options) => (await stored()).list(options),
      get: async (id, owner) => (await stored()).get(id, owner),
      delete: async (id, owner) => (await stored()).delete(id, owner),
    },
    tools: async <Shape extends Api>(options: ExportOptions<Shape> = {}) =>
      (await import("./own-loop.ts")).exportTools(host, options) as Promise<ExportedTool<Shape>[]>,
    execute: async (call, options = {}) => (await import("./own-loop.ts")).executeTool(host, call, options),
    evaluate: async (options = {}) =>
      (await import("./eval/evaluate.ts")).evaluate(host, options, options.live ? await turns() : undefined),
    async *corpus(filter = {}) {
      yield* (await import("./eval/corpus.ts")).exportCorpus(host.audit, filter);
    },
  };
}
