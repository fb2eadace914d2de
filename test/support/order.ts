import { BaseSequencer, type TestSpecification } from "vitest/node";

/** These wait the longest, for hosts to die and deadlines to pass. Left until last, they would leave the cores idle. */
const waiting = /\/test\/(endings|faults)\//;

export class WaitingFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const waits = ({ moduleId }: TestSpecification) => Number(waiting.test(moduleId));
    return (await super.sort(files)).sort((a, b) => waits(b) - waits(a));
  }
}
