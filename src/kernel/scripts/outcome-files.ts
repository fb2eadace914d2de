import type { Stats } from "node:fs";
import { lstat, readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { SkillcellError } from "../../model/errors.ts";
import type { Limits } from "../../model/policy.ts";
import type { CallBroker } from "../capabilities/call-broker.ts";
import { checkFileSize } from "../capabilities/files/failures.ts";
import type { PathGuard } from "../capabilities/files/guard.ts";
import { isPlainName, quoted } from "../capabilities/files/names.ts";
import type { Ask } from "./ask.ts";
import type { Changes, Written } from "./changes.ts";
import type { Stage } from "./stage.ts";
import type { WorkspaceView } from "./workspace-view.ts";

/** Where each of a script's changes goes. */
export interface Sorted {
  writes: Written[];
  folders: string[];
  removals: string[];
  /** By the name under which each is attached. */
  attachments: Map<string, Written>;
  /** Changes to the workspace's files that the grant does not allow. */
  refused: { action: "write" | "delete"; path: string }[];
}

export interface Surroundings {
  guard: PathGuard;
  broker: CallBroker;
  view: WorkspaceView;
  stage: Stage;
  limits: Limits;
  ask: Ask;
  signal: AbortSignal;
}

/** Checks every change against the grant and the limits, before any is made. */
export async function sortChanges(
  changes: Changes,
  { guard, view, stage, limits, ask, signal }: Surroundings,
): Promise<Sorted> {
  const sorted: Sorted = { writes: [], folders: [], removals: [], attachments: new Map(), refused: [] };
  const stays = new Set<string>();
  const removed = new Set(changes.removed);
  const statNow = (path: string): Promise<Stats | undefined> => {
    signal.throwIfAborted();
    return lstat(join(guard.root, path)).catch(() => undefined);
  };
  // Equal bytes are not enough: another call may just have made the same change, such as adding the same line.
  const isAsShown = async (file: Written): Promise<boolean> =>
    (await statNow(file.path))?.size === file.size &&
    (await hasSameBytes(file, ask)) &&
    !view.isOutdated(await statNow(file.path));
  for (const path of changes.removed) {
    // An overlay also loses what another writer removed.
    if (!(await statNow(path))) continue;
    const allowed = guard.allows("delete", path) && view.kindOf(path) !== "link";
    if (allowed && !stays.has(path) && view.isEmptiedBy(path, removed)) sorted.removals.push(path);
    else stays.add(path).add(posix.dirname(path));
    if (!allowed) sorted.refused.push({ action: "delete", path });
  }
  const isFree = (path: string): boolean =>
    path === "." || (!(stays.has(path) && removed.has(path)) && isFree(posix.dirname(path)));
  const mayWrite = (path: string): boolean =>
    path.split("/").every(isPlainName) && guard.allows("write", path) && isFree(path);

  let total = 0;
  for (const file of changes.written) {
    const { path, size } = file;
    checkFileSize(path, size, limits.fileBytes);
    // Sparse files and hard links take little room on the stage.
    total += size;
    if (total > limits.tmpBytes) throw tooMuch(limits);
    const placed = stage.placed.get(path);
    const was = placed?.kind === "given" || placed?.kind === "skill" ? undefined : view.kindOf(path);
    // Opening a file for writing, or setting its mode, is enough to list it.
    if (placed?.kind === "given" && (await readFile(file.source)).equals(placed.bytes)) continue;
    if (was === "file" && (await isAsShown(file))) continue;
    if (mayWrite(path) && was !== "link") {
      sorted.writes.push(file);
      continue;
    }
    if (was && was !== "folder") sorted.refused.push({ action: "write", path });
    sorted.attachments.set(freeName(path, sorted.attachments), file);
  }
  sorted.folders = changes.folders.filter(mayWrite);
  return sorted;
}

export async function attach({ attachments }: Sorted, ask: Ask): Promise<void> {
  for (const [name, { source }] of attachments) await ask("attach", { name }, await readFile(source));
}

async function hasSameBytes({ path, source }: Written, ask: Ask): Promise<boolean> {
  const old = await ask("fs.read", { area: "workspace", path }).catch(() => undefined);
  return old?.bytes !== undefined && (await readFile(source)).equals(old.bytes);
}

/** An attachment has no folder. It keeps its own name unless that is taken. */
function freeName(path: string, taken: Map<string, unknown>): string {
  const plain = (name: string): string => name.replace(/[\p{Cc}/\\]/gu, "_");
  const names = [plain(posix.basename(path)), plain(path), `${taken.size}-${plain(posix.basename(path))}`];
  return (
    names.find((name) => isPlainName(name) && !taken.has(name)) ?? `${taken.size}-${crypto.randomUUID()}`
  );
}

function tooMuch({ tmpBytes }: Limits): SkillcellError {
  return new SkillcellError(
    "too_large",
    `The files that the script wrote are larger than ${tmpBytes} bytes in all.`,
    {
      hint: "Write less, or raise limits.tmpBytes in the policy.",
    },
  );
}

/** For the caller of a command: what became of the changes that did not go into the workspace. */
export function describeLeftovers({ attachments, refused }: Sorted, { unusable }: Changes): string[] {
  const line = (paths: string[], what: string): string[] => {
    const more = paths.length > 5 ? ` and ${paths.length - 5} more` : "";
    return paths.length === 0 ? [] : [`${what}: ${paths.slice(0, 5).map(quoted).join(", ")}${more}`];
  };
  return [
    ...line(
      [...attachments.values()].map(({ path }) => path),
      "not granted for writing, so returned as attachments and not kept for the next command",
    ),
    ...line(
      refused.flatMap(({ action, path }) => (action === "delete" ? path : [])),
      "not granted for deleting, so still in the workspace",
    ),
    ...line(unusable, "links and special files are not kept"),
  ];
}
