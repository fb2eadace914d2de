import { lstatSync, type Stats, statSync } from "node:fs";
import { join, posix } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { SkillcellError } from "../../model/errors.ts";
import type { Limits } from "../../model/policy.ts";
import { maxTempEntries } from "../capabilities/files/areas.ts";
import { systemCode } from "../capabilities/files/failures.ts";
import type { PathGuard } from "../capabilities/files/guard.ts";
import { isPlainDraft, quoted } from "../capabilities/files/names.ts";
import { type EntryKind, type Listing, listingOf } from "./listings.ts";

/** Each overlay costs a mount. Folders beyond this many are copied. */
const maxOverlays = 32;
const foldersPerTurn = 500;

const below = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name);

/**
 * How a jail is shown what a grant lets it read. A folder that is granted whole is laid over copy-on-write, less
 * its dotfiles and keys. Any other file is copied, so that nothing which appears beside it later can be seen.
 */
export class WorkspaceView {
  readonly overlays: string[] = [];
  /** What the overlays must not show, by folder. */
  readonly hidden: [folder: string, name: Buffer][] = [];
  /** What is copied, and the folders outside the overlays. */
  readonly files: { path: string; modifiedMs: number }[] = [];
  readonly folders: string[] = [];
  copiedBytes = 0;
  readonly #takenAt = Date.now() + 1;
  readonly #guard: PathGuard;
  readonly #limits: Limits;
  readonly #listings = new Map<string, Listing>();
  #hiddenMarks = new Set<string>();

  constructor(guard: PathGuard, limits: Limits) {
    this.#guard = guard;
    this.#limits = limits;
  }

  async plan(signal: AbortSignal): Promise<void> {
    await this.#walk(this.#guard.allows("browse", "") ? [["", false, false]] : [], signal);
    this.#hiddenMarks = new Set(this.hidden.map((entry) => this.#markOf(entry)));
    // The policy and the store may be in the workspace under any name, or be made while the script runs.
    for (const path of this.#guard.closedBelow()) {
      const folder = posix.dirname(path).replace(/^\.$/, "");
      if (this.#listings.has(folder) && this.overlayOf(folder) !== undefined)
        this.hidden.push([folder, Buffer.from(posix.basename(path))]);
    }
  }

  /** Throws if something to hide has come into an overlay. A replaced file counts, since it came under another name. */
  async checkStillHidden(signal: AbortSignal): Promise<void> {
    const now = new WorkspaceView(this.#guard, this.#limits);
    now.overlays.push(...this.overlays);
    await now.#walk(
      this.overlays.map((top) => [top, true, true]),
      signal,
    );
    const closed = this.#guard.closedBelow();
    for (const [folder, name] of now.hidden) {
      if (isPlainDraft(`${name}`) || closed.includes(below(folder, `${name}`))) continue;
      if (this.#hiddenMarks.has(this.#markOf([folder, name]))) continue;
      // The name is not the caller's to know either.
      throw new SkillcellError(
        "conflict",
        `A file that the script may not read came into ${quoted(folder || ".")} while it ran.`,
        {
          hint: "Its output and its changes were dropped. Run it again, and the file is hidden from it.",
          retryable: true,
        },
      );
    }
  }

  #markOf([folder, name]: [string, Buffer]): string {
    const path = Buffer.concat([Buffer.from(`${join(this.#guard.root, folder)}/`), name]);
    try {
      const { ino, birthtimeMs } = lstatSync(path);
      return `${path.toString("latin1")} ${ino} ${birthtimeMs}`;
    } catch {
      return path.toString("latin1");
    }
  }

  async #walk(
    pending: [folder: string, laid: boolean, whole: boolean][],
    signal: AbortSignal,
  ): Promise<void> {
    const guard = this.#guard;
    for (const [folder, parentLaid, parentWhole] of pending) {
      if (this.#listings.size % foldersPerTurn === foldersPerTurn - 1) await nextTurn(undefined, { signal });
      const listing = await this.#list(folder, parentLaid);
      if (!listing) continue;
      const whole = parentWhole || guard.readsAllBelow(folder);
      const laid = parentLaid || (whole && this.overlays.length < maxOverlays);
      if (!parentLaid) (laid ? this.overlays : this.folders).push(folder);
      if (laid) for (const name of listing.unnameable) this.hidden.push([folder, name]);
      for (const name of laid && whole ? listing.notable : listing.entries.keys()) {
        const path = below(folder, name);
        const kind = listing.entries.get(name) as EntryKind;
        if (!this.#shows(path, kind)) {
          if (laid) this.hidden.push([folder, Buffer.from(name)]);
        } else if (kind === "folder") pending.push([path, laid, whole && !name.startsWith(".")]);
        else if (!laid) this.#copy(path);
      }
    }
  }

  /** Whether a file has changed since, and so may not be as the script saw it. */
  isOutdated(now: Stats | undefined): boolean {
    return now !== undefined && now.ctimeMs > this.#takenAt;
  }

  /** The overlay that a path lies in. */
  overlayOf(path: string): string | undefined {
    return this.overlays.find((top) => top === "" || `${path}/`.startsWith(`${top}/`));
  }

  /** What the jail was shown at this path. */
  kindOf(path: string): EntryKind | undefined {
    const at = path.lastIndexOf("/");
    const kind = this.#listings.get(path.slice(0, Math.max(at, 0)))?.entries.get(path.slice(at + 1));
    return kind && this.#shows(path, kind) ? kind : undefined;
  }

  /** The paths of what the jail was shown in a folder. */
  *childrenOf(folder: string): Generator<string> {
    for (const [name, kind] of this.#listings.get(folder)?.entries ?? [])
      if (this.#shows(below(folder, name), kind)) yield below(folder, name);
  }

  /** Whether nothing is left in a folder, hidden or not, without these paths. */
  isEmptiedBy(folder: string, removed: Set<string>): boolean {
    const listing = this.#listings.get(folder);
    if (!listing) return true;
    return (
      listing.unnameable.length === 0 &&
      listing.entries.keys().every((name) => removed.has(below(folder, name)))
    );
  }

  #shows(path: string, kind: EntryKind): boolean {
    return this.#guard.allows(kind === "folder" ? "browse" : "read", path);
  }

  /** An overlay's folder that cannot be listed is hidden, since nobody knows what it holds. */
  async #list(folder: string, laid: boolean): Promise<Listing | undefined> {
    const listing = await Promise.try(listingOf, join(this.#guard.root, folder)).catch((error: unknown) =>
      /^ENO(ENT|TDIR)$/.test(systemCode(error)) ? undefined : null,
    );
    // One that has just gone holds nothing, but an overlay follows its own folder wherever that is moved.
    const hide = listing === null || this.overlays.includes(folder);
    if (listing) this.#listings.set(folder, listing);
    else if (laid && hide)
      this.hidden.push([posix.dirname(folder).replace(/^\.$/, ""), Buffer.from(posix.basename(folder))]);
    return listing ?? undefined;
  }

  #copy(path: string): void {
    let stats: Stats;
    try {
      stats = statSync(join(this.#guard.root, path));
    } catch (error) {
      if (/^E(NOENT|NOTDIR|LOOP|ACCES|NAMETOOLONG)$/.test(systemCode(error))) return;
      throw error;
    }
    if (!stats.isFile() || stats.size > this.#limits.fileBytes) return;
    this.copiedBytes += stats.size;
    if (
      this.files.push({ path, modifiedMs: stats.mtimeMs }) <= maxTempEntries &&
      this.copiedBytes <= this.#limits.tmpBytes
    )
      return;
    const message = `The script may read more single files than can be copied for it, such as ${quoted(path)}.`;
    throw new SkillcellError("too_large", message, {
      hint: `Grant whole folders, as in reports/**, which are not copied. Other globs may match ${maxTempEntries} files and limits.tmpBytes.`,
    });
  }
}
