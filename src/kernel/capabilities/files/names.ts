import { invalid } from "../../../model/arguments.ts";
import { SkillcellError } from "../../../model/errors.ts";
import { randomHex } from "../../../model/ids.ts";
import { shorten } from "../../../model/text.ts";

const maxPathLength = 1024;
const maxPathDepth = 32;
const maxNameBytes = 255;

// Windows reads these as streams, devices or other spellings of a name that a guard would not know.
const windowsAlias = /[:<>"|?*]|[. ]$|~\d|^(con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$)(\.|$)/i;

/** The start of the name under which a file is written before it takes its place. */
export const draftPrefix = ".skillcell-draft-";

/** A script can see a draft in a folder that it is granted whole. The name tells whether wildcards would grant its content. */
export const draftNameFor = (path: string): string =>
  `${draftPrefix}${/(^|\/)\./.test(path) ? "hidden" : "plain"}-${randomHex(16)}`;

export const isPlainDraft = (name: string): boolean => name.startsWith(`${draftPrefix}plain-`);

/** A path, after each of the folders that lead to it. */
export const withFolders = (path: string): string[] =>
  path.split("/").map((_, at, names) => names.slice(0, at + 1).join("/"));

/** Text from a skill, made short and plain enough for a message. */
export function quoted(text: string): string {
  return JSON.stringify(shorten(text, 200));
}

/** Whether this can be one part of a path. */
export function isPlainName(name: string): boolean {
  return (
    /^[^\p{Cc}\p{Cs}/\\]+$/u.test(name) &&
    name !== "." &&
    name !== ".." &&
    !name.toLowerCase().startsWith(draftPrefix) &&
    Buffer.byteLength(name) <= maxNameBytes &&
    !(process.platform === "win32" && windowsAlias.test(name))
  );
}

export function checkFileName(name: string): string {
  if (typeof name === "string" && isPlainName(name)) return name;
  throw invalid(
    `${quoted(String(name))} is not a valid file name.`,
    `Use a name such as report.pdf: at most ${maxNameBytes} bytes, with no folder or control character.`,
  );
}

/** Spells a path the one way that guards know: relative, with `/` and no `.` or `..`. The top is "". */
export function normalizePath(path: string): string {
  const refusal = (reason: string) =>
    new SkillcellError("denied", `The path ${quoted(path)} ${reason}.`, {
      hint: "Use a relative path with / between folders, such as reports/march.csv.",
    });
  if (path.length > maxPathLength) throw refusal(`is longer than ${maxPathLength} characters`);
  if (/^([a-z]:)?\//i.test(path)) throw refusal("is absolute");
  const parts: string[] = [];
  for (const part of path.split("/")) {
    if (part === "" || part === ".") continue;
    if (part === "..") {
      if (parts.pop() === undefined) throw refusal("leads out of its folder");
    } else if (isPlainName(part)) parts.push(part);
    else throw refusal("has a backslash, a control character, or a reserved or overlong name");
  }
  if (parts.length > maxPathDepth) throw refusal(`is more than ${maxPathDepth} folders deep`);
  return parts.join("/");
}
