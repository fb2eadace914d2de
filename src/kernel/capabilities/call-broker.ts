import type { Args, Request, RequestName } from "../../../sandbox/protocol/requests.ts";
import { SkillcellError } from "../../model/errors.ts";
import type { ResultFile } from "../../model/result.ts";
import { handlers } from "./all.ts";
import { checkGivenNames, type NamedFile } from "./call-files.ts";
import type { Handler, Serving } from "./capability.ts";
import { Journal, type Listeners } from "./journal.ts";
import { MemoryBudget } from "./memory-budget.ts";
import { parseRequest } from "./parse.ts";
import { openAreas } from "./records/fs.ts";
import { openAttachments } from "./records/own-files.ts";
import type { CallScope, Reply } from "./scope.ts";
import type { Opener, Resource, Services } from "./services.ts";

const maxRequests = 200_000;
const maxHeldBytes = 64 * 2 ** 20;

/** The scope of a call that was admitted as having no effects. It may be run again unseen, so it must have none. */
function withoutEffects(scope: CallScope): CallScope {
  const startEffect = (): never => {
    throw new Error("A capability began an effect that its record's mayHaveEffects denies.");
  };
  return Object.assign(Object.create(scope), { startEffect, prepareEffect: startEffect });
}

/** Serves the requests of one call: parse, check, I/O, reply. */
export class CallBroker {
  /** The bodies that its requests sent and received, and the contents of workspace files. */
  networkBytes = 0;
  fileBytes = 0;
  readonly #services: Services;
  readonly #scope: CallScope;
  readonly #journal: Journal;
  readonly #resources = new Map<Opener<object>, Resource>();
  readonly #memory = new MemoryBudget(maxHeldBytes);
  /** I/O that ends by itself, unlike a tool or a remote server. */
  readonly #localWork = new Set<Promise<unknown>>();
  #inFlight = 0;
  #undelivered = 0;
  #total = 0;

  constructor(services: Services, scope: CallScope, listeners?: Listeners) {
    this.#services = services;
    this.#scope = scope.grant.mayHaveEffects ? scope : withoutEffects(scope);
    this.#journal = new Journal(scope.grant.limits.logBytes, (text) => this.scrub(text), listeners);
  }

  /**
   * `deliver` sends the reply on. A file's bytes count against the call's memory until it resolves, so a
   * runner that does not read its channel cannot pile them up in the host.
   */
  async request(json: string, bytes?: Uint8Array, deliver?: (reply: Reply) => Promise<void>): Promise<Reply> {
    let held = 0;
    const hold = async (size: number) => {
      this.#scope.signal.throwIfAborted();
      await this.#memory.take(size);
      held = size;
    };
    this.#undelivered++;
    try {
      this.#scope.signal.throwIfAborted();
      if (++this.#total > maxRequests) {
        throw new SkillcellError("quota_exceeded", `A call may make ${maxRequests} requests.`, {
          hint: "Split the work over several calls.",
        });
      }
      const request = parseRequest(json, this.#scope.grant.limits.depth, handlers);
      const answer = this.#answer(request, { bytes, hold, use: this.use });
      const reply = await (handlers[request.op].doneBy === "host" ? this.#local(answer) : answer);
      const moved = (bytes?.length ?? 0) + (reply.bytes?.length ?? 0);
      if (request.op.startsWith("fetch")) this.networkBytes += moved;
      else if ("area" in request && request.area === "workspace") this.fileBytes += moved;
      await deliver?.(reply);
      return reply;
    } catch (error) {
      throw this.#disclosable(error);
    } finally {
      this.#undelivered--;
      this.#memory.release(held);
    }
  }

  /** Puts on record what the host did or refused for a script, as the request that it stands for. */
  record(request: Request & { path: string }, error?: SkillcellError): void {
    this.#journal.begin(request, () => request.path)(error);
  }

  note(json: string): void {
    if (!this.#scope.signal.aborted) this.#journal.note(json);
  }

  /** Puts the call's input files in `ctx.tmp`. */
  async give(files: readonly NamedFile[]): Promise<void> {
    try {
      checkGivenNames(files, this.#scope.grant.limits);
      for (const { name, bytes } of files) {
        this.#scope.signal.throwIfAborted();
        await this.#local(this.use(openAreas).write({ area: "tmp", path: name }, bytes));
      }
    } catch (error) {
      throw this.#disclosable(error);
    }
  }

  /** Removes the secret values that this call used. */
  scrub(text: string): string {
    let scrubbed = text;
    for (const resource of this.#resources.values()) scrubbed = resource.scrub?.(scrubbed) ?? scrubbed;
    return scrubbed;
  }

  /** For the audit record. Still there when `finish` has rejected. */
  details(): Record<string, unknown> | undefined {
    return this.#journal.details();
  }

  /** Call it once, after the scope's signal has aborted. It rejects if the attachments cannot be stored. */
  async finish(options: {
    keepFiles: boolean;
    fileTtlMs: number;
  }): Promise<{ files?: ResultFile[]; details?: Record<string, unknown> }> {
    this.#memory.refuseWaiting(this.#scope.signal.reason);
    await Promise.allSettled(this.#localWork);
    // What is left goes when the host closes; the call's outcome stands.
    for (const resource of this.#resources.values())
      await resource.close?.().catch((error: unknown) => this.#services.onError(error, this.#scope));
    const attached = this.#resources.has(openAttachments) ? this.use(openAttachments).take() : [];
    const details = this.details();
    if (!options.keepFiles || attached.length === 0) return { details };
    try {
      return { files: await this.#services.files.putAll(this.#scope, attached, options.fileTtlMs), details };
    } catch (error) {
      throw error instanceof SkillcellError ? error : this.#hidden(error);
    }
  }

  async #answer<Name extends RequestName>(
    request: Request & { op: Name } & Args<Name>,
    serving: Serving,
  ): Promise<Reply> {
    const handler: Handler<Name> = handlers[request.op as Name];
    const { requestsInFlight } = this.#scope.grant.limits;
    const end = this.#journal.begin(request, () => handler.target(request));
    try {
      // An honest runner can act on a reply before the host hears that it was sent, hence twice the limit.
      if (++this.#inFlight > requestsInFlight || this.#undelivered > 2 * requestsInFlight) {
        throw new SkillcellError("overloaded", `A call may have ${requestsInFlight} requests in flight.`, {
          hint: "Wait for some to end, or raise limits.requestsInFlight in the policy.",
        });
      }
      const reply = await handler.serve(request, serving).catch((error: unknown) => {
        if (handler.doneBy !== "application" && this.#isHostFault(error)) this.#journal.hostFault = true;
        throw error;
      });
      end();
      return reply;
    } catch (cause) {
      const error = this.#disclosable(cause);
      end(error);
      throw error;
    } finally {
      this.#inFlight--;
    }
  }

  readonly use: Serving["use"] = (open) => {
    const resource = this.#resources.get(open) ?? open(this.#services, this.#scope);
    this.#resources.set(open, resource);
    return resource as ReturnType<typeof open>;
  };

  #local<T>(work: Promise<T>): Promise<T> {
    this.#localWork.add(work);
    return work.finally(() => this.#localWork.delete(work));
  }

  /** Such as a broken store, or a lack of descriptors. */
  #isHostFault(error: unknown): boolean {
    if (!(error instanceof SkillcellError)) return error !== this.#scope.signal.reason;
    return error.code === "overloaded" || error.code === "unavailable" || error.code === "internal";
  }

  #disclosable(error: unknown): SkillcellError {
    if (error instanceof SkillcellError) return error;
    const { aborted, reason } = this.#scope.signal;
    if (!aborted || error !== reason) return this.#hidden(error);
    return new SkillcellError("cancelled", "The call has ended.", {
      hint: "Await each ctx call before the skill returns.",
    });
  }

  /** Other errors can name host paths, queries and addresses. */
  #hidden(error: unknown): SkillcellError {
    this.#services.onError(error, this.#scope);
    return new SkillcellError("internal", "The host could not serve the request.", {
      hint: `The host's log has the cause, under call ${this.#scope.callId}.`,
    });
  }
}
