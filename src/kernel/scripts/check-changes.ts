import { constants, type Stats } from "node:fs";
import { access, lstat } from "node:fs/promises";
import { join } from "node:path";
import { SkillcellError } from "../../model/errors.ts";
import { checkFileSize, failure, restated, systemCode } from "../capabilities/files/failures.ts";
import type { CheckedPath } from "../capabilities/files/guard.ts";
import { locate, type Place } from "../capabilities/files/locate.ts";
import { quoted, withFolders } from "../capabilities/files/names.ts";
import { changedMeanwhile, type Step } from "../capabilities/files/plan.ts";
import { replaced } from "../capabilities/files/write.ts";
import type { Written } from "./changes.ts";
import type { Sorted, Surroundings } from "./outcome-files.ts";

export interface Change {
  op: Step["op"];
  /** As the script spelt it, and with its links resolved. */
  path: string;
  resolved: string;
  /** The path itself, or the file or folder that makes way for it. Nothing can be looked at behind that. */
  near: CheckedPath;
  old?: Stats | undefined;
  file?: Written;
}

/** Puts a script's changes in order. Throws if one would fail half-way through the others, or undo what it never saw. */
export async function checkChanges({ removals, folders, writes }: Sorted, around: Surroundings) {
  const { guard, view, stage, limits, broker, signal } = around;
  const needed = new Set([...folders, ...writes.map(({ path }) => path)].flatMap(withFolders));
  const inTheWay = new Set(removals.filter((path) => needed.has(path)));
  const obstacleTo = (path: string) => withFolders(path).find((each) => inTheWay.has(each));

  async function inspect(op: Step["op"], path: string, judge: (at: Place) => void): Promise<Change> {
    signal.throwIfAborted();
    const obstacle = op === "fs.remove" ? undefined : obstacleTo(path);
    const near = guard.check(op === "fs.remove" || obstacle ? "delete" : "write", obstacle ?? path);
    try {
      using place = await locate(near, "parent");
      if (!obstacle) judge(place);
      await access(place.via, constants.W_OK);
      const resolved = place.resolved + path.slice(near.relative.length);
      if (resolved !== path && obstacle) guard.check("write", resolved);
      return { op, path, resolved, near, old: !obstacle && place.rest.length === 1 ? place.next : undefined };
    } catch (cause) {
      // A workspace is made by its first write.
      if (systemCode(cause) === "ENOENT") return { op, path, resolved: path, near };
      const error = restated(cause, path);
      if (error instanceof SkillcellError) broker.record({ op, area: "workspace", path }, error);
      throw error;
    }
  }
  const checkUnchanged = (path: string, { next }: Place): void => {
    if (view.isOutdated(next)) throw changedMeanwhile(path);
  };
  const checkFolder = (path: string, place: Place): void => {
    if (!place.next?.isDirectory() && replaced(guard.check("write", path), place))
      throw failure("EEXIST", path);
  };
  const checkWrite = (path: string, place: Place): void => {
    const old = replaced(guard.check("write", path), place);
    const wasShown = view.kindOf(path) === "file" && stage.showed(path, view);
    if (!old && wasShown) throw changedMeanwhile(path);
    if (!old) return;
    if (!guard.allows("read", path)) throw unseen(path, "add the file to capabilities.fs.read");
    checkUnchanged(path, place);
    if (wasShown) return;
    checkFileSize(path, old.size, limits.fileBytes);
    throw unseen(path, "rename the call's file, the skill's file or the link that hid it");
  };

  const changes: Change[] = [];
  const last: Change[] = [];
  for (const path of removals) {
    // A removal comes first only if something new takes its path, so that a failed move loses nothing.
    (obstacleTo(path) ? changes : last).push(
      await inspect("fs.remove", path, (at) => checkUnchanged(path, at)),
    );
  }
  for (const path of folders) changes.push(await inspect("fs.mkdir", path, (at) => checkFolder(path, at)));
  for (const file of writes)
    changes.push({ ...(await inspect("fs.write", file.path, (at) => checkWrite(file.path, at))), file });
  const all = changes.concat(last);

  const growth = { bytes: 0, entries: -removals.length };
  for (const { file, old } of all) growth.bytes += (file?.size ?? 0) - (old?.isFile() ? old.size : 0);
  for (const path of needed)
    if (obstacleTo(path) || !(await lstat(join(guard.root, path)).catch(() => false))) growth.entries++;
  return { changes: all, growth };
}

/** The script took such a file for absent or for another, so an append cannot be told from a rewrite. */
function unseen(path: string, remedy: string): SkillcellError {
  return new SkillcellError("denied", `The script would replace ${quoted(path)}, which it was not shown.`, {
    hint: `None of its changes were kept. Write to a new name, or ${remedy}.`,
  });
}
