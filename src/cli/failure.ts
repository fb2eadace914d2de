import { CommanderError } from "commander";
import { describeIssue } from "../model/errors.ts";
import type { ResultError, ResultMeta } from "../model/result.ts";
import { refusal } from "../runtime/ending.ts";
import { explain } from "./explain.ts";
import { indented, inert, remark } from "./output.ts";

export function describeError({ code, message, hint, issues = [], stack, cause }: ResultError): string {
  const details = issues.filter(({ expected }) => !message.includes(expected)).map(describeIssue);
  if (stack) details.push(stack);
  for (let next = cause; next; next = next.cause) details.push(`Caused by: ${next.message}`);
  if (hint) details.push(hint);
  return [indented(`${code}: ${message}`, "", "  "), ...details.map((text) => indented(text, "  "))].join(
    "\n",
  );
}

/** Prints why a command failed, and returns its exit status: 2 for wrong usage, else 1. */
export function reportFailure(thrown: unknown, json: boolean, meta?: ResultMeta): number {
  const usage = thrown instanceof CommanderError;
  if (usage && thrown.exitCode === 0) return 0;
  if ((thrown as NodeJS.ErrnoException | undefined)?.code === "EPIPE") return 0;
  const failure = refusal(explain(thrown));
  if (json) process.stdout.write(`${inert(JSON.stringify({ ...failure, meta }))}\n`);
  // Commander has already said what was wrong.
  else if (!usage && failure.error) remark(describeError(failure.error));
  return usage ? 2 : 1;
}
