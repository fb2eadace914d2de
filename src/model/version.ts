import valid from "semver/functions/valid.js";

/** In its one spelling: the library would also take a leading v, and spaces around it. */
export function isVersion(text: string): boolean {
  return text.length <= 64 && /^\d\S*$/.test(text) && valid(text) !== null;
}

/** Writes `1`, `1.0` and `v1.0.0` as `1.0.0`. */
export function completeVersion(text: string): string {
  const bare = text.trim().replace(/^v(?=\d)/i, "");
  if (/^\d+$/.test(bare)) return `${bare}.0.0`;
  return /^\d+\.\d+$/.test(bare) ? `${bare}.0` : bare;
}

/** The version of a SKILL.md that states none. A package adds `+` and a digest of its content. */
export const noVersion = "0.0.0";

/** Such versions differ, but neither is the higher. */
export function bothByContent(one: string, other: string): boolean {
  return one !== other && [one, other].every((version) => version.startsWith(`${noVersion}+`));
}
