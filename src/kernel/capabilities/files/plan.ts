import { existsSync, lstatSync, type Stats } from "node:fs";
import { lstat, mkdir, readFile, rename, rm, rmdir, unlink } from "node:fs/promises";
import { join } from "node:path";
import { SkillcellError } from "../../../model/errors.ts";
import { restated, systemCode } from "./failures.ts";
import { linkRefusal, PathGuard } from "./guard.ts";
import { locate } from "./locate.ts";
import { quoted } from "./names.ts";
import { inFolder } from "./write.ts";

/** One change that the grant allows. `path` has no links in it, and `was` is the `markOf` what the check found there. */
export interface Step {
  op: "fs.remove" | "fs.mkdir" | "fs.write";
  path: string;
  was?: string | undefined;
  /** The path of the file that holds a write's content. */
  draft?: string | undefined;
}

/**
 * Changes to a workspace that belong together. The new contents are on its disk already, as drafts, so only names
 * are left to change. Any step may be taken twice, so another host can finish what a dead one began.
 */
export interface Plan {
  root: string;
  steps: Step[];
}

/** A folder's times also move when a draft is put in it. */
export const markOf = (stats: Stats | undefined): string | undefined =>
  stats && (stats.isDirectory() ? `${stats.ino}` : `${stats.ino} ${stats.ctimeMs} ${stats.size}`);

function markAt(path: string): string | undefined {
  try {
    return markOf(lstatSync(path));
  } catch (error) {
    if (!/^ENO(ENT|TDIR)$/.test(systemCode(error))) throw error;
  }
}

export function changedMeanwhile(
  path: string,
  hint = "None of the script's changes were kept. Run it again.",
): SkillcellError {
  return new SkillcellError("conflict", `Another writer changed ${quoted(path)} while the script ran.`, {
    hint,
    retryable: true,
  });
}

/** The first path that another writer has changed since it was checked. */
export function firstChanged({ root, steps }: Plan): string | undefined {
  return steps.find(({ op, path, was }) => {
    const now = op === "fs.mkdir" ? undefined : markAt(join(root, path));
    return now !== undefined && now !== was;
  })?.path;
}

export async function carryOut({ root, steps }: Plan, onDone?: (index: number) => void): Promise<void> {
  const guard = new PathGuard(root);
  for (const [index, step] of steps.entries()) {
    await take(step, guard).catch((error: unknown) => {
      throw restated(error, step.path);
    });
    onDone?.(index);
  }
}

async function take(step: Step, guard: PathGuard): Promise<void> {
  const path = guard.check("write", step.path);
  using place = await locate(path, "parent");
  if (place.resolved !== step.path) throw linkRefusal(path);
  const now = place.rest.length === 1 ? place.next : undefined;
  if (step.op === "fs.remove") {
    // What another writer has put there since is theirs.
    if (!now || markOf(now) !== step.was) return;
    return await (now.isDirectory() ? rmdir : unlink)(join(place.via, ...place.rest)).catch(
      (error: unknown) => {
        if (systemCode(error) !== "ENOTEMPTY") throw error;
      },
    );
  }
  if (step.op === "fs.mkdir" && now?.isDirectory()) return;
  if (now && markOf(now) !== step.was)
    throw changedMeanwhile(step.path, "Only some of the script's changes were kept. The audit lists them.");
  await inFolder(path, place, new Map(), async ({ via, rest }) => {
    const target = join(via, ...rest);
    await (step.draft ? rename(join(guard.root, step.draft), target) : mkdir(target));
    return lstat(target);
  });
}

export async function removeDrafts({ root, steps }: Plan): Promise<void> {
  for (const { draft } of steps) if (draft) await rm(join(root, draft), { force: true });
}

/** Takes the steps that a dead host left, unless someone has since changed a file that they would replace. */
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
  const left = plan.steps.filter(({ draft }) => !draft || existsSync(join(root, draft)));
  const pending = new Set(left);
  // An old draft is removed as abandoned. Its step was not taken, so a move's source must stay.
  const lost = plan.steps.some((step) => !pending.has(step) && markAt(join(root, step.path)) === step.was);
  if (!lost && !firstChanged({ root, steps: left.filter(({ draft }) => draft) }))
    await carryOut({ root, steps: left });
  await removeDrafts(plan);
}
