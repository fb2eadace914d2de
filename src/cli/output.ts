import type { Command } from "commander";
import { escapeUnits } from "../model/text.ts";

/** Text from users and skills cannot move the cursor, recolour or reorder what is shown. Lines and tabs stay. */
export function inert(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, escapeUnits);
}

/** The command's answer: `value` as JSON with --json, and otherwise in words. */
export function print<Value>(command: Command, value: Value, inWords: (value: Value) => string): void {
  const text = command.optsWithGlobals().json ? JSON.stringify(value) : inWords(value);
  if (text !== "") process.stdout.write(`${inert(text)}\n`);
}

/** Progress and remarks, which stay out of a pipe. */
export function remark(text: string): void {
  process.stderr.write(`${inert(text)}\n`);
}

/** Aligned columns, one line a row. */
export function table(head: string[], rows: unknown[][]): string {
  const cells = [head, ...rows].map((row) => row.map((cell) => inert(`${cell ?? ""}`.replace(/\s+/g, " "))));
  const widths = head.map((_, column) =>
    cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

/** A table, or the sentence that stands for an empty one. */
export function listing(head: string[], rows: unknown[][], empty: string): string {
  return rows.length > 0 ? table(head, rows) : empty;
}

export function time(epochMs: number | null): string {
  return epochMs === null ? "never" : new Date(epochMs).toISOString().replace(/\.\d+/, "");
}

/**
 * Another party's text behind a margin. On a terminal it is wrapped here, since what the terminal wraps
 * starts at the left edge, where it could pass for a line of Skillcell's.
 */
export function indented(text: string, first: string, rest = first): string {
  const room = Math.max(20, (process.stderr.columns || Number.POSITIVE_INFINITY) - first.length - 1);
  return inert(text.replace(/\t/g, "  "))
    .split(/[\n\u2028\u2029]/)
    .flatMap((line) => wrapped(line, room))
    .map((line, index) => (index === 0 ? first : rest) + line)
    .join("\n");
}

function wrapped(line: string, room: number): string[] {
  const lines: string[] = [];
  let start = 0;
  for (let at = 0, width = 0; at < line.length; at++) {
    const unit = line.charCodeAt(at);
    // Beyond the narrow alphabets, a character may take two columns. A surrogate pair counts once.
    width += unit < 0x1100 ? 1 : unit >= 0xdc00 && unit <= 0xdfff ? 0 : 2;
    if (width <= room) continue;
    const space = line.slice(start, at).lastIndexOf(" ");
    const end = space > room / 4 ? start + space + 1 : at;
    lines.push(line.slice(start, end));
    [start, at, width] = [end, end - 1, 0];
  }
  return [...lines, line.slice(start)];
}

/** As a shell would need it, for a line that is meant to be pasted. */
export function shellWord(text: string): string {
  return /^[\p{L}\p{N}_@./:-]+$/u.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
