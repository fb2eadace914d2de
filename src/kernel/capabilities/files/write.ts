import { constants, fstatSync, type Stats } from "node:fs";
import { type FileHandle, lstat, mkdir, open, rename, rm, rmdir, unlink } from "node:fs/promises";
import { join } from "node:path";
import type { Args } from "../../../../sandbox/protocol/requests.ts";
import { checkFileSize, checkRegular, failure, systemCode } from "./failures.ts";
import type { CheckedPath } from "./guard.ts";
import { descend, locate, type Place } from "./locate.ts";
import { draftNameFor } from "./names.ts";
import type { Capacity, Usage } from "./usage.ts";

/** What a change of a folder answers to. */
export interface Terms {
  readonly usage: Usage;
  readonly capacity: Capacity;
  readonly signal: AbortSignal;
  /** Whether the files outlive the call, so that power loss must not empty one that is replaced. */
  readonly lasting: boolean;
  /** What the call has made, by path, with its `stampOf`. It may move or remove that without the right to delete. */
  readonly made: Map<string, string>;
  /** Awaited when nothing is left to refuse the change. It may reject. */
  beforeChange(): Promise<void>;
}

interface Content {
  bytes: Uint8Array;
  flag: Args<"fs.write">["flag"];
  /** How large appending may make the file. */
  fileBytes: number;
}

/** Differs once another writer has replaced or changed a file. */
const stampOf = (stats: Stats): string =>
  stats.isFile() ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : `${stats.ino}`;

const isOwn = ({ made }: Pick<Terms, "made">, path: CheckedPath, stats: Stats): boolean =>
  made.get(path.relative) === stampOf(stats);

export function writeChecked(path: CheckedPath<"write">, content: Content, terms: Terms): Promise<void> {
  const { bytes, flag, fileBytes } = content;
  return terms.usage.inTurn(path.guard.root, [path.relative], async () => {
    using place = await locateToWrite(path);
    const old = replaced(path, place);
    if (old && flag === "wx") throw failure("EEXIST", path.relative);
    if (old && flag === "a") checkFileSize(path.relative, old.size + bytes.length, fileBytes);
    const freed = old && !flag ? old.size : 0;
    const change = { bytes: bytes.length - freed, entries: old ? 0 : place.rest.length };
    await terms.usage.spend(change, terms.capacity, terms.signal, async () => {
      await terms.beforeChange();
      return inFolder(path, place, terms.made, (folder) => writeIn(path, folder, content, terms.lasting));
    });
  });
}

export function makeFolderChecked(path: CheckedPath<"write">, terms: Terms): Promise<void> {
  return terms.usage.inTurn(path.guard.root, [path.relative], async () => {
    using place = await locateToWrite(path);
    if (place.rest.length === 1 && place.next?.isDirectory()) return;
    if (replaced(path, place)) throw failure("EEXIST", path.relative);
    await terms.usage.spend(
      { bytes: 0, entries: place.rest.length },
      terms.capacity,
      terms.signal,
      async () => {
        await terms.beforeChange();
        return inFolder(path, place, terms.made, async ({ via, rest }) => {
          await mkdir(join(via, ...rest));
          return lstat(join(via, ...rest));
        });
      },
    );
  });
}

/** A workspace is made by its first write. */
export function locateToWrite(path: CheckedPath): Promise<Place> {
  return locate(path, "parent").catch(async (error: unknown) => {
    if (systemCode(error) !== "ENOENT") throw error;
    await mkdir(path.guard.root, { recursive: true, mode: 0o700 });
    return locate(path, "parent");
  });
}

/** A path that is to go. With only the right to write, it must lead to what the call made. */
export type Leaving = CheckedPath<"delete" | "write">;

function leaving(path: Leaving, { rest, next }: Place, terms: Terms): Stats {
  const found = rest.length === 1 ? next : undefined;
  if (path.access === "write" && !(found ? isOwn(terms, path, found) : terms.made.has(path.relative)))
    path.guard.check("delete", path.relative);
  if (found) return found;
  throw failure(rest.length === 0 ? "EPERM" : "ENOENT", path.relative);
}

/** Marking an effect waits for the disk, and meanwhile another writer may have changed the call's own file. */
async function afresh(place: Place): Promise<Place> {
  return { ...place, next: await lstat(join(place.via, ...place.rest)) };
}

function moving(from: Leaving, source: Place, terms: Terms): Stats {
  const stats = leaving(from, source, terms);
  checkRegular(stats, from.relative);
  // Moving a file needs the right to read it, because its new name may be readable.
  if (!isOwn(terms, from, stats))
    for (const path of [from.relative, source.resolved]) from.guard.check("read", path);
  return stats;
}

export function renameChecked(from: Leaving, to: CheckedPath<"write">, terms: Terms): Promise<void> {
  return terms.usage.inTurn(to.guard.root, [from.relative, to.relative], async () => {
    using source = await locate(from, "parent");
    let stats = moving(from, source, terms);
    using place = await locate(to, "parent");
    if (place.resolved === source.resolved) return;
    const old = replaced(to, place);
    const change = { bytes: -(old?.size ?? 0), entries: old ? -1 : place.rest.length - 1 };
    await terms.usage.spend(change, terms.capacity, terms.signal, async () => {
      await terms.beforeChange();
      stats = moving(from, await afresh(source), terms);
      return inFolder(to, place, terms.made, async (folder) => {
        const moved = join(source.via, ...source.rest);
        if (old) {
          await using file = await open(moved, constants.O_NOFOLLOW | constants.O_NONBLOCK);
          const opened = await file.stat();
          if (!opened.isFile() || opened.nlink > 1) throw failure("shared", from.relative);
          await succeed(old, file, terms.lasting);
        }
        await rename(moved, join(folder.via, ...folder.rest));
        return stats;
      });
    });
    // Otherwise, moving a file away and back would make it the call's own, to remove without `delete`.
    if (!isOwn(terms, from, stats)) terms.made.delete(to.relative);
  });
}

export function removeChecked(path: Leaving, terms: Terms): Promise<void> {
  return terms.usage.inTurn(path.guard.root, [path.relative], async () => {
    using place = await locate(path, "parent");
    const next = leaving(path, place, terms);
    if (!next.isDirectory()) checkRegular(next, path.relative);
    await terms.usage.spend(
      { bytes: next.isFile() ? -next.size : 0, entries: -1 },
      terms.capacity,
      terms.signal,
      async () => {
        await terms.beforeChange();
        if (path.access === "write") leaving(path, await afresh(place), terms);
        return (next.isFile() ? unlink : rmdir)(join(place.via, ...place.rest));
      },
    );
  });
}

/** The file that a write would replace. */
export function replaced(path: CheckedPath, { rest, next, stats }: Place): Stats | undefined {
  if (rest.length === 0) throw failure("EISDIR", path.relative);
  if (!stats.isDirectory()) throw failure("ENOTDIR", path.relative);
  if (rest.length > 1 || !next) return undefined;
  checkRegular(next, path.relative);
  // A rename would replace even a file that its owner made read-only.
  if ((next.mode & 0o222) === 0) throw failure("EACCES", path.relative);
  return next;
}

/** Makes the folders on the way, and has `put` place the file in the last. It notes what is new as the call's own. */
export async function inFolder(
  path: CheckedPath,
  place: Place,
  made: Terms["made"],
  put: (folder: Place) => Promise<Stats>,
): Promise<void> {
  if (place.rest.length > 1) {
    const target = join(place.via, place.rest[0] ?? "");
    try {
      await mkdir(target);
      const folder = path.relative.split("/").slice(0, 1 - place.rest.length);
      made.set(folder.join("/"), stampOf(await lstat(target)));
    } catch (error) {
      if (systemCode(error) !== "EEXIST") throw error;
    }
    using below = await descend(path, place);
    return await inFolder(path, below, made, put);
  }
  const old = replaced(path, place);
  const stays = !old || isOwn({ made }, path, old);
  const stats = await put(place);
  if (stays) made.set(path.relative, stampOf(stats));
}

/** Readies a file to take the place of `old`. */
async function succeed(old: Stats | undefined, file: FileHandle, lasting: boolean): Promise<void> {
  if (old) {
    // Only a privileged host can give a file away; any other becomes its owner.
    await file.chown(old.uid, old.gid).catch(() => {});
    await file.chmod(old.mode & 0o777);
  }
  if (lasting) await file.datasync();
}

async function writeIn(path: CheckedPath, place: Place, content: Content, lasting: boolean): Promise<Stats> {
  const [target, old] = [join(place.via, ...place.rest), place.next];
  if (content.flag) {
    // The size that this write alone gives, so that what another has added since the check is noticed.
    const size = (old?.size ?? 0) + content.bytes.length;
    return Object.assign(await writeInPlace(path, target, content), { size });
  }
  const draft = join(place.via, draftNameFor(place.resolved));
  const stats = await writeDraft(draft, content.bytes, old, lasting && !!old);
  await rename(draft, target).catch(async (error: unknown) => {
    await rm(draft, { force: true });
    throw error;
  });
  return stats;
}

/** Writes a file that is ready to take the place of `old`. */
export async function writeDraft(
  draft: string,
  bytes: Uint8Array,
  old: Stats | undefined,
  lasting: boolean,
): Promise<Stats> {
  try {
    await using file = await open(draft, "wx", old ? 0o600 : 0o666);
    await file.writeFile(bytes);
    await succeed(old, file, lasting);
    return fstatSync(file.fd);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

/** The system makes these atomic, so that no call undoes another's, whichever process runs it. */
async function writeInPlace(path: CheckedPath, target: string, { bytes, flag }: Content): Promise<Stats> {
  const { O_WRONLY, O_CREAT, O_APPEND, O_EXCL, O_NOFOLLOW, O_NONBLOCK } = constants;
  const flags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | (flag === "wx" ? O_EXCL : 0);
  await using file = await open(target, flags);
  const stats = await file.stat();
  checkRegular(stats, path.relative);
  if (stats.nlink > 1) throw failure("shared", path.relative);
  // One write where the system takes it whole: writeFile would cut it into pieces that others' could part.
  const { bytesWritten } = await file.write(bytes);
  if (bytesWritten < bytes.length) await file.writeFile(bytes.subarray(bytesWritten));
  return fstatSync(file.fd);
}
