import { SkillcellError } from "../model/errors.ts";
import {
  type Capabilities,
  defaultOperation,
  type Level,
  levelAllows,
  type Manifest,
} from "../model/manifest.ts";
import type { Limits } from "../model/policy.ts";
import { Endpoint, maySend, methodLevel } from "./endpoints.ts";
import { Globs, literalGlob, maxPathDepth, maxPathLength } from "./glob.ts";
import { type Layer, namedIn } from "./layer.ts";
import type { EffectivePolicy } from "./narrow.ts";
import { originMatches, originRestricts, resolveOrigin } from "./origins.ts";
import type { FileAction, Grant, RequestVerdict } from "./types.ts";

export interface GrantRequest {
  fullName: string;
  manifest: Manifest;
  /** A key of `manifest.operations`. */
  operation: string;
  config?: unknown;
  policy: EffectivePolicy;
}

export const fileLevels: Record<FileAction, Level> = { read: "read", write: "exec", delete: "dangerous" };
const fileVerbs: Record<FileAction, string> = { read: "Reading", write: "Writing", delete: "Deleting" };
const unasked = { timeoutMs: 15_000, memoryMb: 256 };

const quote = (text: string): string => JSON.stringify(text.slice(0, 512));

function denied(what: string, reason: string, hint: string): SkillcellError {
  return new SkillcellError("denied", `${what} is denied: ${reason}.`, { hint });
}

function undeclared(what: string, line: string): SkillcellError {
  return denied(
    what,
    "the skill's manifest does not declare it",
    `Add under capabilities in skill.yaml: ${line}`,
  );
}

function withheld(what: string, layer: Layer, change: string): SkillcellError {
  return denied(what, `${layer.name} does not allow it`, `In ${layer.name}, ${change}.`);
}

/** `undefined` for a path that is not in the form that `Grant` asks for. */
function namesOf(path: string): string[] | undefined {
  if (path === "") return [];
  if (path.length > maxPathLength) return undefined;
  const names = path.normalize().split("/");
  if (names.length > maxPathDepth) return undefined;
  return names.some((name) => name === "" || name === "." || name === "..") ? undefined : names;
}

class SkillGrant implements Grant {
  readonly level: Level;
  readonly limits: Limits;
  readonly needsApproval: boolean;
  readonly mayHaveEffects: boolean;
  readonly #declared: Capabilities;
  readonly #config: unknown;
  readonly #policy: EffectivePolicy;
  readonly #endpoints: Endpoint[];
  readonly #globs: Partial<Record<FileAction, Globs>> = {};

  constructor({ fullName, manifest, operation, config, policy }: GrantRequest, level: Level) {
    const { fs, net, kv, tools } = manifest.capabilities;
    const { limits, approvals } = policy;
    this.level = level;
    this.#declared = manifest.capabilities;
    this.#config = config;
    this.#policy = policy;
    this.#endpoints = net.flatMap((rule) => {
      const origin = resolveOrigin(rule.origin, config);
      return origin ? [new Endpoint({ ...rule, origin })] : [];
    });
    const unaskedMs = manifest.kind === "workflow" ? limits.timeoutMs : unasked.timeoutMs;
    this.limits = {
      ...limits,
      timeoutMs: Math.min(manifest.limits.timeoutMs ?? unaskedMs, limits.timeoutMs),
      memoryMb: Math.min(manifest.limits.memoryMb ?? unasked.memoryMb, limits.memoryMb),
    };
    const suffixes = operation === defaultOperation ? [""] : ["", `.${operation}`];
    this.needsApproval =
      // A workflow does nothing itself: its dangerous step waits.
      (level === "dangerous" && manifest.kind !== "workflow") ||
      suffixes.some(
        (end) => namedIn(approvals.skills, fullName + end) || namedIn(approvals.skills, manifest.name + end),
      ) ||
      tools.some((tool) => namedIn(approvals.tools, tool)) ||
      this.#endpoints.some(({ rule }) =>
        approvals.origins.some((origin) => originRestricts(origin, rule.origin)),
      );
    this.mayHaveEffects =
      level !== "read" && (kv || fs.write.length + fs.delete.length + tools.length > 0 || net.some(maySend));
  }

  allowsPath(action: FileAction, path: string): boolean {
    const names = namesOf(path);
    return (
      names !== undefined &&
      (action === "read" || names.length > 0) &&
      levelAllows(this.level, fileLevels[action]) &&
      this.#declaredGlobs(action).matches(names) &&
      this.#policy.layers.every((layer) => layer.globs(action)?.matches(names) ?? true)
    );
  }

  checkPath(action: FileAction, path: string): void {
    if (this.allowsPath(action, path)) return;
    const what = `${fileVerbs[action]} ${quote(path)}`;
    const names = namesOf(path);
    if (!names || (action !== "read" && names.length === 0)) {
      throw denied(
        what,
        "it is too long, or not a path inside the workspace",
        `Use a relative path of at most ${maxPathLength} characters and ${maxPathDepth} names.`,
      );
    }
    const glob = quote(literalGlob(path) || "*");
    if (!this.#declaredGlobs(action).matches(names)) {
      throw undeclared(what, `fs: { ${action}: [${glob}] }${this.#alsoLevel(fileLevels[action])}`);
    }
    this.#checkLevel(what, fileLevels[action]);
    this.#checkLayers(
      what,
      `add ${glob} to fs.${action}`,
      (layer) => layer.globs(action)?.matches(names) ?? true,
    );
  }

  mayReadBelow(folder: string): boolean {
    const names = namesOf(folder);
    return (
      names !== undefined &&
      this.#declaredGlobs("read").matchesBelow(names) &&
      this.#policy.layers.every((layer) => layer.globs("read")?.matchesBelow(names) ?? true)
    );
  }

  checkRequest(anyCase: string, url: URL): RequestVerdict {
    const method = anyCase.toUpperCase();
    const { layers, net } = this.#policy;
    if (!originMatches("*", url) || method === "CONNECT" || method === "TRACE") {
      throw denied(
        `${quote(method)} over ${quote(url.protocol)}`,
        "no manifest can allow it",
        "Send an ordinary request to an http or https URL.",
      );
    }
    const what = `${method} ${url.origin}`;
    const needed = layers.every((layer) => layer.treatsAsRead(method, url)) ? "read" : methodLevel(method);
    if (!this.#endpoints.some((endpoint) => endpoint.matches(method, url))) {
      const origin = quote(url.origin);
      const narrowed = this.#endpoints.some(({ rule }) => originMatches(rule.origin, url));
      const rule = `{ origin: ${origin}, methods: [${quote(method)}], paths: [${quote(literalGlob(url.pathname))}] }`;
      throw undeclared(what, `net: [${narrowed ? rule : origin}]${this.#alsoLevel(needed)}`);
    }
    this.#checkLevel(what, needed);
    this.#checkLayers(what, "remove it from net.deny", (layer) => !layer.deniesOrigin(url));
    this.#checkLayers(what, `add "${url.origin}" to net.allow`, (layer) => layer.allowsOrigin(url));
    return {
      effect: needed !== "read",
      allowPrivate: net.allowPrivate.some((origin) => originMatches(origin, url)),
    };
  }

  checkKv(action: "read" | "write"): void {
    const what = `${fileVerbs[action]} key-value data`;
    if (!this.#declared.kv) throw undeclared(what, `kv: true${this.#alsoLevel(fileLevels[action])}`);
    this.#checkLevel(what, fileLevels[action]);
    this.#checkLayers(what, "set kv: true", (layer) => layer.policy.kv);
  }

  checkTool(name: string, level: Level): void {
    const what = `The tool ${quote(name)}`;
    if (!this.#declared.tools.includes(name))
      throw undeclared(what, `tools: [${quote(name)}]${this.#alsoLevel(level)}`);
    this.#checkLevel(what, level);
    this.#checkLayers(what, `add ${quote(name)} to tools`, (layer) => namedIn(layer.policy.tools, name));
  }

  checkSecret(name: string): readonly string[] {
    const { secrets, net } = this.#declared;
    const origins = Object.hasOwn(secrets, name) ? secrets[name] : undefined;
    if (!origins) {
      const origin = net.find((rule) => rule.origin !== "*")?.origin ?? "https://api.example.com";
      const key = /^\w{1,128}$/.test(name) ? name : quote(name);
      throw undeclared(`The secret ${quote(name)}`, `secrets: { ${key}: [${quote(origin)}] }`);
    }
    return origins
      .flatMap((origin) => resolveOrigin(origin, this.#config) ?? [])
      .filter((origin) => origin !== "*");
  }

  #declaredGlobs(action: FileAction): Globs {
    this.#globs[action] ??= new Globs(this.#declared.fs[action], "file");
    return this.#globs[action];
  }

  #alsoLevel(needed: Level): string {
    return levelAllows(this.level, needed) ? "" : ` (and set permission: ${needed})`;
  }

  #checkLevel(what: string, needed: Level): void {
    if (levelAllows(this.level, needed)) return;
    throw denied(
      what,
      `it needs the ${needed} level, and this call has ${this.level}`,
      `Set in skill.yaml: permission: ${needed}`,
    );
  }

  #checkLayers(what: string, change: string, allows: (layer: Layer) => boolean): void {
    for (const layer of this.#policy.layers) if (!allows(layer)) throw withheld(what, layer, change);
  }
}

/** Throws `denied` if the operation's level is above a policy's `maxPermission`. */
export function createGrant(request: GrantRequest): Grant {
  const { fullName, manifest, operation, policy } = request;
  const level = manifest.operations[operation]?.permission;
  if (!level) throw new SkillcellError("not_found", `${fullName} has no operation ${quote(operation)}.`);
  for (const {
    name,
    policy: { maxPermission },
  } of policy.layers) {
    if (levelAllows(maxPermission, level)) continue;
    const reason = `it needs the ${level} level, and ${name} allows at most ${maxPermission}`;
    throw denied(`Calling ${fullName}`, reason, `In ${name}, set maxPermission: ${level}.`);
  }
  return new SkillGrant(request, level);
}
