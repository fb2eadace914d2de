import type { Level, Manifest, NetRule } from "../model/manifest.ts";
import { printable } from "../model/text.ts";
import { methodLevel } from "./endpoints.ts";
import { configKeyOf, resolveOrigin } from "./origins.ts";

/** A skill as someone consented to it, or is asked to. */
export interface Declaration {
  manifest: Manifest;
  config?: unknown;
}

export const fileVerbs = [
  ["read", "Read"],
  ["write", "Create and overwrite"],
  ["delete", "Delete"],
] as const;
const methodsAt: Record<Level, string> = {
  read: "GET and HEAD",
  exec: "GET, HEAD, OPTIONS, POST, PUT and PATCH",
  dangerous: "DELETE and all other",
};

export function resolved(origin: string, config: unknown): string {
  return resolveOrigin(origin, config) ?? origin;
}

function place(origin: string): string {
  const setting = configKeyOf(origin);
  if (setting) return `the address in its setting "${setting}"`;
  return origin === "*" ? "any public address" : origin;
}

export const filesLine = (verb: string, globs: string[]): string =>
  `${verb} workspace files matching ${globs.join(", ")}`;
export const secretLine = (name: string, origins: string[]): string =>
  `Send the secret ${name}, which it cannot read, to ${origins.map(place).join(", ") || "no address"}`;
export const kvLine = (level: Level): string =>
  `${level === "read" ? "Read" : "Read and change"} its publisher's stored data for each user`;
export const toolLine = (tool: string): string => `Use the tool ${tool}`;
export const callLine = (skill: string): string => `Call the skill ${skill}`;

export function netLine({ origin, methods, paths }: NetRule, level: Level): string {
  return `Send ${methods?.join(", ") ?? methodsAt[level]} requests to ${place(origin)}${paths ? `, at ${paths.join(", ")}` : ""}`;
}

export function rulesOf({ manifest, config }: Declaration): NetRule[] {
  return manifest.capabilities.net.map((rule) => ({ ...rule, origin: resolved(rule.origin, config) }));
}

export function declaresAnything({ capabilities: { fs, net, secrets, kv, tools } }: Manifest): boolean {
  return (
    kv || [fs.read, fs.write, fs.delete, net, tools, Object.keys(secrets)].some((list) => list.length > 0)
  );
}

/** What a skill may do, in plain words. Each line completes "This skill may:". */
export function describeCapabilities(
  manifest: Manifest,
  config?: unknown,
): { lines: string[]; warnings: string[] } {
  const { permission, capabilities } = manifest;
  const { fs, secrets, kv, tools } = capabilities;
  const rules = rulesOf({ manifest, config });
  const lines = [
    ...fileVerbs
      .filter(([action]) => fs[action].length > 0)
      .map(([action, verb]) => filesLine(verb, fs[action])),
    ...rules.map((rule) => netLine(rule, permission)),
    ...Object.entries(secrets).map(([name, origins]) =>
      secretLine(
        name,
        origins.map((origin) => resolved(origin, config)),
      ),
    ),
    ...(kv ? [kvLine(permission)] : []),
    ...tools.map(toolLine),
    ...Object.keys(manifest.dependsOn ?? {}).map(callLine),
  ];
  const places = (some: NetRule[]): string =>
    [...new Set(some.map(({ origin }) => place(origin)))].join(", ");
  const outward = rules.filter(
    ({ methods }) => methods?.some((method) => methodLevel(method) !== "read") ?? permission !== "read",
  );
  const warnings = [
    outward.length > 0 && `It can send data to, and change things at, ${places(outward)}.`,
    fs.read.length > 0 &&
      rules.length > 0 &&
      `It can both read files and reach the network, so it could send their contents to ${places(rules)}.`,
    permission === "dangerous" &&
      "It is marked dangerous: each dangerous call waits for a person's approval.",
    manifest.runtime === "worker" &&
      "It runs with Node's built-in modules, so it needs the jail or a fully trusted publisher.",
  ].filter((warning) => warning !== false);
  return { lines: lines.map(printable), warnings: warnings.map(printable) };
}
