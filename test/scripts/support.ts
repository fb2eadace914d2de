import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Runtime } from "../../src/entry/index.ts";
import { packSkill } from "../../src/services/packing/pack.ts";
import { findProgram } from "../../src/services/scripts/programs.ts";
import { folder } from "../support/folders.ts";
import { jailTest, testUnless } from "../support/jail.ts";
import { quiet } from "../support/pool.ts";
import { install, keyOf, type SkillSpec, start } from "../support/runtime.ts";

/** A test that needs the jail and these programs. Without them it is left out, and fails if CI=true. */
export function needing(...programs: string[]) {
  return testUnless(programs.filter((name) => !findProgram(name)).join(" or ") || undefined, jailTest);
}

/** A runtime whose default tenant has a workspace of these files. */
export async function startWith(
  files: Record<string, string | Uint8Array> = {},
  options: Parameters<typeof start>[0] = {},
) {
  const workspace = folder(files);
  return { runtime: await start({ workspace, logger: quiet, ...options }), workspace };
}

export function installScript(
  runtime: Runtime,
  name: string,
  entry: string,
  code: string,
  spec: SkillSpec = {},
  options = {},
) {
  return install(
    runtime,
    name,
    { runtime: "script", entry, ...spec, files: { [entry]: code, ...spec.files } },
    options,
  );
}

/** Installs a SKILL.md skill named `tool`, and returns what runs a command with it. */
export async function installTool(runtime: Runtime, grants = {}, files: Record<string, string> = {}) {
  const source = folder({
    "SKILL.md": "---\nname: tool\ndescription: Does things.\n---\nUse it.",
    "scripts/hello.sh": "#!/bin/sh\necho hello",
    ...files,
  });
  await runtime.trust.add(keyOf().publicKey);
  await runtime.install(await packSkill(source, keyOf(), { grants }), { consent: true });
  return async (command: string, options = {}) => {
    const result = await runtime.invoke("tool.run", { command }, options);
    return { ...result, ...(result.data as { exitCode: number; stdout: string; stderr: string }) };
  };
}

/** Every file below a folder, with its text. An empty folder is null. */
export function contentsOf(root: string) {
  const entries = readdirSync(root, { recursive: true, encoding: "utf8" }).flatMap((path) => {
    const whole = join(root, path);
    if (statSync(whole).isFile()) return [[path, readFileSync(whole, "utf8")]];
    return statSync(whole).isDirectory() && readdirSync(whole).length === 0 ? [[path, null]] : [];
  });
  return Object.fromEntries(entries);
}

/** What a call's audit record says that it asked for, and how each request ended. */
export async function usesOf(runtime: Runtime, callId: string) {
  const { records } = await runtime.audit.query({ kind: "call" });
  const uses = records.find(({ id }) => id === callId)?.details?.capabilities ?? [];
  return uses.map(({ op, target, outcome }) => [op, target, outcome]);
}
