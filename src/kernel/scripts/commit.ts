import { readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { restated } from "../capabilities/files/failures.ts";
import { draftNameFor, withFolders } from "../capabilities/files/names.ts";
import {
  carryOut,
  checkPlan,
  markOf,
  type Plan,
  removeDrafts,
  type Step,
} from "../capabilities/files/plan.ts";
import { locateToWrite, writeDraft } from "../capabilities/files/write.ts";
import { openAreas } from "../capabilities/records/fs.ts";
import { type Change, checkChanges } from "./check-changes.ts";
import type { Sorted, Surroundings } from "./outcome-files.ts";

/** Makes all of a script's changes in the workspace, or none. `accept` is the last chance to make none. */
export function commit(sorted: Sorted, around: Surroundings, accept: () => Promise<void>): Promise<void> {
  const { broker } = around;
  const areas = broker.use(openAreas);
  const { guard, usage, capacity, signal, beforeChange } = areas.workspace;
  async function apply(changes: Change[]): Promise<void> {
    await accept();
    await beforeChange();
    const plan: Plan = { root: guard.root, steps: [] };
    // A power loss must not leave an empty file in place of the only copy.
    const lasting = changes.some(({ old }) => old?.isFile());
    await using held = new AsyncDisposableStack();
    try {
      for (const change of changes) {
        const { op, resolved: path, old } = change;
        plan.steps.push({ op, path, was: markOf(old), ...(await draftOf(change, lasting)) });
      }
      checkPlan(plan);
      held.use(await areas.keep(plan));
    } catch (error) {
      await removeDrafts(plan);
      throw error;
    }
    await carryOut(plan, (index) => {
      const { op, path, file } = changes[index] as Change;
      broker.record({ op, area: "workspace", path });
      broker.fileBytes += file?.size ?? 0;
    });
  }
  const paths = [...sorted.removals, ...sorted.folders, ...sorted.writes.map(({ path }) => path)];
  // The folders too, or another call could put a file in the place of one.
  return usage.inTurn(guard.root, [...new Set(paths.flatMap(withFolders))], async () => {
    const { changes, growth } = await checkChanges(sorted, around);
    await usage.spend(growth, capacity, signal, () => apply(changes));
  });
}

/** Makes the workspace if need be, and puts a file's new content in the last folder on its way that exists. */
async function draftOf(
  { op, file, near, old, path, resolved }: Change,
  lasting: boolean,
): Promise<Pick<Step, "draft" | "becomes"> | undefined> {
  if (op === "fs.remove") return undefined;
  try {
    using place = await locateToWrite(near);
    if (!file) return undefined;
    const name = draftNameFor(resolved);
    const stats = await writeDraft(join(place.via, name), await readFile(file.source), old, lasting);
    return { draft: posix.join(place.resolved, ...place.rest.map(() => ".."), name), becomes: markOf(stats) };
  } catch (error) {
    throw restated(error, path);
  }
}
