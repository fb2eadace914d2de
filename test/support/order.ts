import { BaseSequencer, type TestSpecification } from "vitest/node";

/** These mostly wait, for hosts to die and deadlines to pass. Run together or last, they would leave the cores idle. */
const waiting = /\/test\/(endings|faults)\//;
const spacing = 8;

export class SpreadWaiting extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const all = await super.sort(files);
    const waits = ({ moduleId }: TestSpecification) => waiting.test(moduleId);
    const sorted = all.filter((file) => !waits(file));
    for (const [at, file] of all.filter(waits).entries()) {
      // Among its own project's files, since a process is not kept from one project to the next.
      const first = sorted.findIndex(({ project }) => project === file.project);
      sorted.splice(Math.max(first, 0) + (at + 1) * spacing, 0, file);
    }
    return sorted;
  }
}
