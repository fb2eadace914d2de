import { existsSync, lstatSync, type Stats } from "node:fs";
import { lstat, mkdir, readFile, rename, rm, rmdir, unlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { SkillcellError } from "../../../model/errors.ts";
import { restated, systemCode } from "./failures.ts";
import { linkRefusal, PathGuard } from "./guard.ts";
import { locate } from "./locate.ts";
import { quoted, withFolders } from "./names.ts";
import { inFolder } from "./write.ts";

/** One change that the grant allows. `path` has no links in it, and `was` is the `markOf` what the step expects there. */
export interface Step {
  op: "fs.remove" | "fs.mkdir" | "fs.write";
  path: string;
  was?: string | undefined;
  /** The path of the file that holds a write's content, and that file's mark. */
  draft?: string;
  becomes?: string | undefined;
}

/**
 * Changes to a workspace that belong together. The new contents are on its disk already, as drafts, so only names
 * are left to change. Any step may be taken twice, so another host can finish what a dead one began.
 */
export interface Plan {
  root: string;
  steps: Step[];
}

/** The plan's own steps move a folder's times, and the change time of a file that has another hard link. */
export const markOf = (stats: Stats | undefined): string | undefined =>
  stats && (stats.isDirectory() ? "folder" : `${stats.ino} ${stats.mtimeMs} ${stats.size}`);

function markAt(path: string): string | undefined {
  try {
    return markOf(lstatSync(path));
  } catch (error) {
    return systemCode(error) === "ENOENT" ? undefined : "blocked";
  }
}

export function changedMeanwhile(path: string): SkillcellError {
  return new SkillcellError("conflict", `Another writer changed ${quoted(path)} while the script ran.`, {
    hint: "None of the script's changes were kept. Run it again.",
    retryable: true,
  });
}

/** Throws if another writer has changed a path since it was checked. No step may have been taken. */
export function checkPlan({ root, steps }: Plan): void {
  const removed = new Set(steps.flatMap(({ op, path }) => (op === "fs.remove" ? path : [])));
  for (const { op, path, was } of steps) {
    if (op !== "fs.remove" && withFolders(path).some((each) => removed.has(each))) continue;
    const now = markAt(join(root, path));
    if (now !== was && !(op === "fs.mkdir" && now === "folder")) throw changedMeanwhile(path);
  }
}

/**
 * Goes on past a step that fails, since earlier ones may have removed what the drafts hold. The failed step's draft is
 * kept under a name that is not swept, and nothing more is removed.
 */
export async function carryOut({ root, steps }: Plan, onDone?: (index: number) => void): Promise<void> {
  const guard = new PathGuard(root);
  let fault: unknown;
  for (const [index, step] of steps.entries()) {
    if (fault && step.op === "fs.remove") continue;
    try {
      if (await take(step, guard)) onDone?.(index);
    } catch (error) {
      fault ??= restated(error, step.path);
      if (!step.draft) continue;
      const name = `.unsaved-${step.draft.slice(-8)}-${basename(step.path).slice(-50)}`;
      await rename(join(root, step.draft), join(root, dirname(step.draft), name)).catch(() => {});
    }
  }
  if (!fault) return;
  if (!(fault instanceof SkillcellError)) throw fault;
  throw new SkillcellError(fault.code, fault.message, {
    hint: "Only some of the script's changes were made. What it could not write is in files named .unsaved-*.",
  });
}

/** Returns false if there was nothing to do. */
async function take(step: Step, guard: PathGuard): Promise<boolean> {
  const path = guard.check("write", step.path);
  using place = await locate(path, "parent");
  if (place.resolved !== step.path) throw linkRefusal(path);
  const now = place.rest.length === 1 ? place.next : undefined;
  if (step.op === "fs.remove") {
    // What another writer has put there since is theirs.
    if (!now || markOf(now) !== step.was) return false;
    return await (now.isDirectory() ? rmdir : unlink)(join(place.via, ...place.rest)).then(
      () => true,
      (error: unknown) => systemCode(error) !== "ENOTEMPTY" && Promise.reject(error),
    );
  }
  if (step.op === "fs.mkdir" && now?.isDirectory()) return true;
  if (markOf(now) !== step.was) throw changedMeanwhile(step.path);
  await inFolder(path, place, new Map(), async ({ via, rest }) => {
    const target = join(via, ...rest);
    await (step.draft ? rename(join(guard.root, step.draft), target) : mkdir(target));
    return lstat(target);
  });
  return true;
}

export async function removeDrafts({ root, steps }: Plan): Promise<void> {
  for (const { draft } of steps) if (draft) await rm(join(root, draft), { force: true });
}

/** Takes the steps that a dead host left. */
export async function finishPlan(file: string): Promise<void> {
  let plan: Plan;
  try {
    plan = JSON.parse(await readFile(file, "utf8"));
  } catch (error) {
    // The host died as it wrote the plan, and so before the first step.
    if (error instanceof SyntaxError) return;
    throw error;
  }
  const { root } = plan;
  const left = new Set(plan.steps.filter(({ draft }) => !draft || existsSync(join(root, draft))));
  // An old draft is removed as abandoned. Its content is then nowhere, so a move's source must stay.
  const lost = plan.steps.some((step) => !left.has(step) && markAt(join(root, step.path)) !== step.becomes);
  await carryOut({ root, steps: [...left].filter(({ op }) => !lost || op !== "fs.remove") });
}
