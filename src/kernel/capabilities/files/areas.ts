import { dirname, resolve } from "node:path";
import { LRUCache } from "lru-cache";
import type { Args, FileStat } from "../../../../sandbox/protocol/requests.ts";
import { SkillcellError } from "../../../model/errors.ts";
import { lookalikeHint } from "../../../model/lookalike.ts";
import { isBuiltIn, tenantFolders } from "../../policy/workspaces.ts";
import type { Hold } from "../memory-budget.ts";
import type { CallScope } from "../scope.ts";
import { checkFileSize, restated } from "./failures.ts";
import { PathGuard, workspaceGuard } from "./guard.ts";
import { normalizePath } from "./names.ts";
import type { Plan } from "./plan.ts";
import { listChecked, lookalikeOf, readChecked, statChecked } from "./read.ts";
import { TempFolders } from "./temp-folders.ts";
import { type Capacity, Usage } from "./usage.ts";
import {
  type Leaving,
  makeFolderChecked,
  removeChecked,
  renameChecked,
  type Terms,
  writeChecked,
} from "./write.ts";

export const maxTempEntries = 10_000;
const maxWorkspaceEntries = 1_000_000;
const privateHint =
  "Check the path. Each user has a workspace of their own, unless the tenant's policy says workspace: shared.";

type Target = Args<"fs.read">;

interface OpenArea extends Terms {
  readonly guard: PathGuard;
}

/** What the file access of all calls shares. */
export class Disk {
  readonly temp: TempFolders;
  readonly #home: string;
  readonly #protectedPaths: readonly string[];
  readonly #usage = new LRUCache<string, Usage>({ max: 4096 });

  constructor(home: string, protectedPaths: readonly string[]) {
    this.temp = new TempFolders(home);
    this.#home = home;
    this.#protectedPaths = protectedPaths;
  }

  open(scope: CallScope): CallAreas {
    return new CallAreas(this, scope);
  }

  openWorkspace(scope: CallScope): OpenArea {
    const guard = workspaceGuard(scope, this.#home, this.#protectedPaths);
    const top = resolve(this.#home, "workspaces");
    // A tenant can name any number of users, so their workspaces count against one limit.
    const counted = isBuiltIn(top, scope, scope.workspace) ? tenantFolders(top, scope.tenant) : [guard.root];
    const usage = this.#usage.get(`${counted}`) ?? new Usage(counted);
    this.#usage.set(`${counted}`, usage);
    return {
      guard,
      usage,
      capacity: capacity("workspaceBytes", scope, maxWorkspaceEntries),
      signal: scope.signal,
      lasting: true,
      made: new Map(),
      beforeChange: () => scope.prepareEffect().then(scope.startEffect),
    };
  }

  async openTemp(scope: CallScope): Promise<OpenArea> {
    return {
      guard: new PathGuard(await this.temp.create(scope)),
      usage: new Usage(),
      capacity: capacity("tmpBytes", scope, maxTempEntries),
      signal: scope.signal,
      lasting: false,
      made: new Map(),
      beforeChange: async () => scope.signal.throwIfAborted(),
    };
  }
}

function capacity(limit: "workspaceBytes" | "tmpBytes", scope: CallScope, entries: number): Capacity {
  const bytes = scope.grant.limits[limit];
  const [code, what] =
    limit === "tmpBytes"
      ? (["too_large", "temp directory"] as const)
      : (["quota_exceeded", "workspace"] as const);
  const refusal = () =>
    new SkillcellError(code, `The ${what} is full: it may hold ${bytes} bytes and ${entries} files.`, {
      hint: `Remove files from it, or raise limits.${limit} in the policy.`,
    });
  return { bytes, entries, refusal };
}

function toLeave(guard: PathGuard, path: string): Leaving {
  const relative = normalizePath(path);
  return guard.check(
    !guard.allows("delete", relative) && guard.allows("write", relative) ? "write" : "delete",
    path,
  );
}

/** One call's `ctx.fs` and `ctx.tmp`. */
export class CallAreas {
  readonly #disk: Disk;
  readonly #scope: CallScope;
  #workspace: OpenArea | undefined;
  #temp: Promise<OpenArea> | undefined;

  constructor(disk: Disk, scope: CallScope) {
    this.#disk = disk;
    this.#scope = scope;
  }

  read(target: Target, hold: Hold): Promise<Uint8Array> {
    return this.#within(target, ({ guard }) =>
      readChecked(guard.check("read", target.path), (size) => {
        checkFileSize(target.path, size, this.#scope.grant.limits.fileBytes);
        return hold(size);
      }),
    );
  }

  write(target: Args<"fs.write">, bytes: Uint8Array): Promise<void> {
    return this.#within(target, (area) => {
      const path = area.guard.check("write", target.path);
      const { fileBytes } = this.#scope.grant.limits;
      checkFileSize(target.path, bytes.length, fileBytes);
      return writeChecked(path, { bytes, flag: target.flag, fileBytes }, area);
    });
  }

  makeFolder(target: Target): Promise<void> {
    return this.#within(target, (area) => makeFolderChecked(area.guard.check("write", target.path), area));
  }

  get workspace(): OpenArea {
    this.#workspace ??= this.#disk.openWorkspace(this.#scope);
    return this.#workspace;
  }

  keep(plan: Plan): Promise<AsyncDisposable | undefined> {
    return this.#disk.temp.keep(plan);
  }

  list(target: Target): Promise<string[]> {
    return this.#within(target, ({ guard }) =>
      listChecked(guard.check("browse", target.path), this.#scope.signal),
    );
  }

  stat(target: Target): Promise<FileStat> {
    return this.#within(target, ({ guard }) => statChecked(guard.check("browse", target.path)));
  }

  remove(target: Target): Promise<void> {
    return this.#within(target, (area) => removeChecked(toLeave(area.guard, target.path), area));
  }

  rename(move: Args<"fs.rename">): Promise<void> {
    return this.#within(move, (area) =>
      renameChecked(toLeave(area.guard, move.path), area.guard.check("write", move.to), area),
    );
  }

  /** No I/O may be in flight, or it could make the temp directory again. */
  async close(): Promise<void> {
    const temp = await this.#temp?.catch(() => undefined);
    if (temp) await this.#disk.temp.remove(temp.guard.root);
  }

  async #within<Value>({ area, path }: Target, work: (area: OpenArea) => Promise<Value>): Promise<Value> {
    try {
      if (area === "tmp") {
        this.#temp ??= this.#disk.openTemp(this.#scope);
        return await work(await this.#temp);
      }
      return await work(this.workspace);
    } catch (error) {
      const refusal = restated(error, path);
      if (!(refusal instanceof SkillcellError) || refusal.code !== "not_found") throw refusal;
      const guard = (area === "tmp" ? await this.#temp : this.#workspace)?.guard;
      const meant = guard && (await lookalikeOf(guard, path, this.#scope.signal).catch(() => undefined));
      const apart = area === "workspace" && dirname(this.#scope.workspace).endsWith(".users");
      const hint = meant ? lookalikeHint(meant) : apart && privateHint;
      throw hint ? new SkillcellError("not_found", refusal.message, { hint }) : refusal;
    }
  }
}
