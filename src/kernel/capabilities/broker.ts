import type { Store } from "../../store/store.ts";
import type { Vault } from "../../store/vault.ts";
import type { Validators } from "../schema/validators.ts";
import { Attachments } from "./attachments.ts";
import { CallBroker } from "./call-broker.ts";
import { CallFiles } from "./call-files.ts";
import { Disk } from "./files/areas.ts";
import type { Listeners } from "./journal.ts";
import { KeyValues } from "./kv.ts";
import type { Network } from "./net/network.ts";
import type { CallScope } from "./scope.ts";
import type { Services } from "./services.ts";
import { Tools } from "./tools.ts";
import { Turns } from "./turns.ts";

export interface BrokerOptions {
  store: Store;
  vault: Vault;
  home: string;
  network: Pick<Network, "open">;
  validators: Validators;
  /** Files and folders that no workspace exposes. The home is always one. */
  protectedPaths: readonly string[];
  /** What the call files of one tenant may take together. The default is 2 GiB. */
  tenantFileBytes?: number;
  /** Hears the errors whose details are kept from skills and callers, for the host's log. */
  onError?: Services["onError"];
}

/** The host's side of everything that a skill can ask for. */
export class Broker {
  readonly tools: Tools;
  readonly files: CallFiles;
  readonly #services: Services;

  constructor({
    store,
    vault,
    home,
    network,
    validators,
    protectedPaths,
    tenantFileBytes,
    onError = () => {},
  }: BrokerOptions) {
    this.tools = new Tools(validators, onError);
    this.files = new CallFiles(store.db, vault, tenantFileBytes);
    const turns = new Turns();
    this.#services = {
      disk: new Disk(home, protectedPaths),
      files: this.files,
      tools: this.tools,
      network,
      keyValues: (scope) => new KeyValues(store.db, vault, turns, scope),
      attachments: (scope) => new Attachments(scope.grant.limits),
      onError,
    };
  }

  open(scope: CallScope, listeners?: Listeners): CallBroker {
    return new CallBroker(this.#services, scope, listeners);
  }

  /** Removes the temp directories of hosts that died, and finishes their changes to workspaces. */
  sweep(): Promise<void> {
    return this.#services.disk.temp.sweep();
  }

  /** Call it after the last call has finished. */
  close(): Promise<void> {
    return this.#services.disk.temp.close();
  }
}
