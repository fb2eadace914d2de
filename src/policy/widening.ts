import { levelAllows, type Manifest } from "../model/manifest.ts";
import { printable } from "../model/text.ts";
import {
  callLine,
  type Declaration,
  declaresAnything,
  filesLine,
  fileVerbs,
  kvLine,
  netLine,
  resolved,
  rulesOf,
  secretLine,
  toolLine,
} from "./describe.ts";
import { originCovers } from "./origins.ts";

/** Whether a list, where absent means all, holds everything in another. */
function holds(outer: string[] | undefined, inner: string[] | undefined): boolean {
  return !outer || (inner?.every((item) => outer.includes(item)) ?? false);
}

/** Globs are compared as text, but for a plain path under a folder that was granted whole. */
function globCovers(outer: string, inner: string): boolean {
  if (outer === inner) return true;
  const folder = /^((?:[^*?[{]*\/)?)\*\*$/.exec(outer)?.[1];
  return folder !== undefined && inner.startsWith(folder) && !/(^|\/)\.|\{/.test(inner.slice(folder.length));
}

/** A lower level is no narrowing where it ends the wait for a person, since the capabilities stay. */
function unapproved(was: Manifest, now: Manifest): string[] {
  if (was.permission !== "dangerous" || now.kind === "workflow" || !declaresAnything(now)) return [];
  return Object.entries(now.operations).flatMap(([name, { permission }]) => {
    // A new operation can do what any old one of its level could.
    const earlier = Object.hasOwn(was.operations, name)
      ? [was.operations[name]]
      : Object.values(was.operations);
    const waited = earlier.every(
      (old) =>
        old?.permission === "dangerous" ||
        (earlier.length > 1 && old?.permission === "read" && permission === "exec"),
    );
    return waited && permission !== "dangerous" ? [`Run ${name} without a person's approval`] : [];
  });
}

/** What `after` asks that `before` did not. In doubt, it counts as new. */
export function widening(before: Declaration, after: Declaration): string[] {
  const [was, now] = [before.manifest, after.manifest];
  const [had, asks] = [was.capabilities, now.capabilities];
  const added = unapproved(was, now);
  if (!levelAllows(was.permission, now.permission))
    added.push(`Run at the ${now.permission} level, up from ${was.permission}`);
  else {
    for (const [name, { permission }] of Object.entries(now.operations)) {
      const earlier = was.operations[name]?.permission;
      if (earlier && !levelAllows(earlier, permission))
        added.push(`Run ${name} at the ${permission} level, up from ${earlier}`);
    }
  }
  if (now.runtime === "worker" && was.runtime !== "worker") added.push("Run with Node's built-in modules");
  if (now.kind !== was.kind && now.kind !== "instructions")
    added.push(`Run as ${now.kind}, no longer as ${was.kind}`);
  for (const [action, verb] of fileVerbs) {
    const globs = asks.fs[action].filter((glob) => !had.fs[action].some((old) => globCovers(old, glob)));
    if (globs.length > 0) added.push(filesLine(verb, globs));
  }
  const oldRules = rulesOf(before);
  for (const rule of rulesOf(after)) {
    const covered = oldRules.some(
      (old) =>
        originCovers(old.origin, rule.origin) &&
        holds(old.methods, rule.methods) &&
        holds(old.paths, rule.paths),
    );
    if (!covered) added.push(netLine(rule, now.permission));
  }
  for (const [name, origins] of Object.entries(asks.secrets)) {
    const old = ((Object.hasOwn(had.secrets, name) && had.secrets[name]) || []).map((origin) =>
      resolved(origin, before.config),
    );
    const fresh = origins
      .map((origin) => resolved(origin, after.config))
      .filter((origin) => !old.some((one) => originCovers(one, origin)));
    if (fresh.length > 0) added.push(secretLine(name, fresh));
  }
  if (asks.kv && !had.kv) added.push(kvLine(now.permission));
  added.push(...asks.tools.filter((tool) => !had.tools.includes(tool)).map(toolLine));
  const calls = Object.keys(now.dependsOn ?? {}).filter(
    (skill) => !Object.hasOwn(was.dependsOn ?? {}, skill),
  );
  return [...added, ...calls.map(callLine)].map(printable);
}
