import { SkillcellError } from "./errors.ts";
import { defaultOperation } from "./manifest.ts";

/** A skill's or a publisher's name. It holds no dot or slash, so a full name splits one way only. */
export const namePattern = /^[a-z0-9][a-z0-9_-]{0,63}$/;
export const nameRule = "Use 1 to 64 lower-case letters, digits, _ or -, starting with a letter or digit.";

/** An operation is also the name of an export. */
export const operationPattern = /^[A-Za-z][A-Za-z0-9_]{0,63}$/;
export const operationRule = "Use 1 to 64 letters, digits or _, starting with a letter.";

export interface SkillName {
  publisher?: string;
  name: string;
  operation?: string;
}

export function checkPublisher(publisher: unknown): string {
  if (typeof publisher === "string" && namePattern.test(publisher)) return publisher;
  throw new SkillcellError("invalid_input", "The publisher's name is not valid.", { hint: nameRule });
}

const written = /^(?:([^/.]+)\/)?([^/.]+)(?:\.([^/.]+))?$/;

/** Splits `name`, `publisher/name` or either with `.operation`. Undefined if it is none of them. */
export function splitSkillName(text: unknown): SkillName | undefined {
  const [, publisher, name, operation] = (typeof text === "string" && written.exec(text)) || [];
  const valid =
    name !== undefined &&
    namePattern.test(name) &&
    (publisher === undefined || namePattern.test(publisher)) &&
    (operation === undefined || operationPattern.test(operation));
  return valid ? { publisher, name, operation } : undefined;
}

export function parseSkillName(text: unknown): SkillName {
  const parts = splitSkillName(text);
  if (parts) return parts;
  throw new SkillcellError("not_found", "That is not a skill's name.", {
    hint: `Write name, publisher/name or publisher/name.operation. ${nameRule}`,
  });
}

export function formatSkillName({ publisher, name, operation }: SkillName): string {
  return `${publisher ? `${publisher}/` : ""}${name}${operation ? `.${operation}` : ""}`;
}

/** The publisher of a folder that is run as it is. */
export const folderPublisher = "local";

export function callableName(skill: string, operation: string): string {
  return operation === defaultOperation ? skill : `${skill}.${operation}`;
}

export function shortName(skill: string): string {
  return skill.slice(skill.indexOf("/") + 1);
}
