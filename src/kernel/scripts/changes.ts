import { isUtf8 } from "node:buffer";
import { chmodSync, lstatSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { SkillcellError } from "../../model/errors.ts";
import { systemCode } from "../capabilities/files/failures.ts";
import { quoted } from "../capabilities/files/names.ts";
import { type Stage, stampOf } from "./stage.ts";
import type { WorkspaceView } from "./workspace-view.ts";

const maxDepth = 32;
/** Below the longest path that the system takes. */
const maxPathBytes = 3500;
const entriesPerTurn = 500;

export interface Written {
  path: string;
  /** Where the host can read it. */
  source: Buffer;
  size: number;
}

/** What a script did to its work folder. */
export interface Changes {
  written: Written[];
  /** New folders that hold nothing. */
  folders: string[];
  /** Paths of the workspace, each folder after what it held. */
  removed: string[];
  /** Links, pipes and the like. */
  unusable: string[];
}

/**
 * Reads the stage, which holds only what was placed or changed. Every process of the jail must have ended, and
 * nothing found is followed. `merged` leads to what the jail saw of each overlay.
 */
export async function findChanges(
  stage: Stage,
  view: WorkspaceView,
  merged: Map<string, string>,
): Promise<Changes> {
  const changes: Changes = { written: [], folders: [], removed: [], unusable: [] };
  const unseen = new Map(stage.placed);
  const removed = new Set<string>();
  const remove = (path: string): void => {
    if (!view.kindOf(path) || !stage.showed(path, view)) return;
    for (const child of view.childrenOf(path)) remove(child);
    removed.add(path);
  };
  const isGone = (path: string): boolean => {
    const top = view.overlayOf(path) as string;
    try {
      lstatSync(`${merged.get(top)}/${path.slice(top.length)}`);
      return false;
    } catch (error) {
      // The overlay still has the modes that the script set.
      return systemCode(error) === "ENOENT";
    }
  };

  let count = 0;
  const pending = [{ path: "", source: Buffer.from(stage.work), depth: 0 }];
  const anchors = new Map(stage.anchors);
  // The jail's /tmp is a mount, which it cannot replace. All below it is checked before it is entered.
  chmodSync(dirname(stage.work), 0o700);
  for (const folder of pending) {
    const own = lstatSync(folder.source, { throwIfNoEntry: false });
    if (!own?.isDirectory()) throw moved(folder.path);
    if (anchors.get(folder.path) === own.ino) anchors.delete(folder.path);
    chmodSync(folder.source, 0o700);
    const names = readdirSync(folder.source, { encoding: "buffer" });
    const found = new Set<string>();
    for (const name of names) {
      if (++count % entriesPerTurn === 0) await nextTurn();
      // No grant matches a control character, so a name that is not UTF-8 can only become an attachment.
      const text = isUtf8(name) ? name.toString() : name.toString().replaceAll("\uFFFD", "\x01");
      const path = folder.path ? `${folder.path}/${text}` : text;
      const source = Buffer.concat([folder.source, Buffer.from("/"), name]);
      const stats = lstatSync(source);
      const [placed, was] = [stage.placed.get(path), view.kindOf(path)];
      found.add(path);
      unseen.delete(path);
      if (stats.isDirectory()) {
        if (folder.depth >= maxDepth || source.length > maxPathBytes) throw tooDeep(path);
        if (was !== "folder") remove(path);
        pending.push({ path, source, depth: folder.depth + 1 });
      } else if (stats.isFile()) {
        if (placed && "stamp" in placed && placed.stamp === stampOf(stats)) continue;
        if (was === "folder") remove(path);
        chmodSync(source, 0o600);
        changes.written.push({ path, source, size: stats.size });
      }
      // An overlay marks a removal with a device.
      else if (stats.isCharacterDevice()) remove(path);
      else if (placed?.kind !== "skill") changes.unusable.push(path);
    }
    if (view.kindOf(folder.path) !== "folder") {
      if (names.length === 0 && !stage.placed.has(folder.path)) changes.folders.push(folder.path);
    } else if (view.overlayOf(folder.path) !== undefined) {
      // A folder that was removed and made again has no marks. All that it held is gone, so one look tells.
      for (const child of view.childrenOf(folder.path).filter((path) => !found.has(path))) {
        if (!isGone(child)) break;
        remove(child);
      }
    }
  }
  // An overlay that has moved would look like the removal of all that it shows, with nothing in its place.
  for (const path of anchors.keys()) throw moved(path);
  // Outside the overlays, a removal leaves no mark.
  for (const [path, { kind }] of unseen)
    if (kind === "copy" || (kind === "folder" && path !== "")) remove(path);
  changes.removed = [...removed];
  return changes;
}

function moved(path: string): SkillcellError {
  return new SkillcellError("denied", `The script moved or replaced the folder ${quoted(path || ".")}.`, {
    hint: "The work folder, and one that is granted whole, must stay in place. Move the files in it instead.",
  });
}

function tooDeep(path: string): SkillcellError {
  return new SkillcellError(
    "too_large",
    `The script made ${quoted(path)}, which is more than ${maxDepth} folders deep or ${maxPathBytes} bytes long.`,
  );
}
