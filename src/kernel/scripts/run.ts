import { posix } from "node:path";
import { invalid } from "../../model/arguments.ts";
import { SkillcellError } from "../../model/errors.ts";
import { folderName, userVariable } from "../../model/folder-name.ts";
import { assetsFolder } from "../../model/manifest.ts";
import type { CallBroker } from "../capabilities/call-broker.ts";
import { checkGivenNames, type NamedFile } from "../capabilities/call-files.ts";
import { linkRefusal, type PathGuard } from "../capabilities/files/guard.ts";
import { locate } from "../capabilities/files/locate.ts";
import { quoted, withFolders } from "../capabilities/files/names.ts";
import { openAreas } from "../capabilities/records/fs.ts";
import type { CallScope } from "../capabilities/scope.ts";
import { isScript } from "../package/instructions.ts";
import type { Outcome } from "../runners/job.ts";
import { type Ask, askThrough } from "./ask.ts";
import { findChanges } from "./changes.ts";
import { commit } from "./commit.ts";
import { attach, describeLeftovers, sortChanges } from "./outcome-files.ts";
import { Output } from "./output.ts";
import { type Convention, conventionOf, environmentFile } from "./program.ts";
import { screenOf } from "./screen.ts";
import { ScriptJail, workFolder } from "./script-jail.ts";
import { Stage } from "./stage.ts";
import { ownFiles, type Supplies, systemView } from "./system-view.ts";
import { TreeWatch } from "./tree-watch.ts";
import { WorkspaceView } from "./workspace-view.ts";

const pageBytes = 4096;
/** For the jail's own small files. */
const spareBytes = 64 * 1024;

/** One run of a script, as its call gives it. */
export interface ScriptCall {
  scope: CallScope;
  broker: CallBroker;
  operation: string;
  inputJson: string;
  config: unknown;
  files: readonly NamedFile[];
  supplies: Supplies;
  bwrap: string;
  filter: Buffer;
  startClock(): void;
  /** Throws if the result would be refused. Otherwise, nothing stops the call from then on. */
  accept(json: string): Promise<void>;
  onMeasured(bytes: number): void;
}

/** Runs a script in a jail of its own. It settles only when none of the jail's processes is left. */
export async function runScript(call: ScriptCall): Promise<Outcome> {
  const { scope, broker, supplies } = call;
  const { limits } = scope.grant;
  const ask = askThrough(broker);
  const convention = conventionOf(scope, call.operation, call.inputJson, supplies);
  const { guard } = broker.use(openAreas).workspace;
  const view = new WorkspaceView(guard, limits);
  checkGivenNames(call.files, limits);
  await view.plan(scope.signal);

  await using held = new AsyncDisposableStack();
  const listens = scope.package.manifest.capabilities.net.length > 0;
  const jail = held.use(await launch(call, convention, view, guard, listens));
  held.defer(async () => {
    jail.kill();
    await jail.ended;
  });
  scope.signal.throwIfAborted();
  scope.signal.addEventListener("abort", () => jail.kill());
  let fault: SkillcellError | undefined;
  const stop = (error: SkillcellError | undefined): void => {
    fault ??= error;
    if (fault) jail.kill();
  };
  const output = new Output([jail.stdout, jail.stderr], limits, stop);
  const unmade = async (cause: unknown): Promise<never> => {
    jail.kill();
    await jail.ended;
    throw cause instanceof SkillcellError
      ? cause
      : new Error(`A script's jail could not be made: ${output.stderr}`, { cause });
  };

  const stage = new Stage(await jail.staged().catch(unmade));
  const network = listens ? await openNetwork() : undefined;
  await fill(stage, call, view, ask);
  stage.anchor(["", ...view.overlays]);
  await stage.write("stdin", convention.stdin);
  await stage.write("skillcell/command", convention.commandFile);
  await stage.write(
    "skillcell/environment",
    environmentFile(scope, call.operation, call.config, supplies, listens),
  );
  if (network) await stage.write("skillcell/authority.pem", network.authority.certificate);
  const listener = await jail.enter(stage.root, systemView(supplies, guard.private)).catch(unmade);
  for (const path of view.overlays)
    broker.record({ op: "fs.read", area: "workspace", path: posix.join(path, "**") });
  const screen = screenOf(view, scope.signal);
  const screened = (): Promise<void> =>
    screen().catch((error: SkillcellError) => {
      stop(error);
      throw error;
    });
  const send: Ask = async (op, args, bytes) => {
    if (op !== "fetch.read") await screened();
    return ask(op, args, bytes);
  };
  const proxy =
    listener && network && held.use(new network.JailProxy(listener, send, network.authority, limits));
  const inside = `/proc/${jail.pid}/root`;
  const merged = new Map(view.overlays.map((path) => [path, jail.hold(`${inside}${workFolder}/${path}`)]));

  let status: number | null;
  {
    using watch = new TreeWatch(jail.hold(`${inside}/proc`), stage.root, limits, (bytes, error) => {
      call.onMeasured(bytes + (proxy?.heldBytes ?? 0));
      stop(error);
    });
    scope.signal.throwIfAborted();
    call.startClock();
    // So that a call which is stopped still has its log.
    if (convention.strict)
      jail.stderr.on("data", (chunk) =>
        screened().then(
          () => broker.note(JSON.stringify({ type: "log", level: "info", message: `${chunk}`.trimEnd() })),
          () => {},
        ),
      );
    const channel = jail.run();
    scope.director?.connect(channel, broker);
    status = await jail.ended;
    fault ??= watch.diskFault();
  }
  await screen();
  if (fault) throw fault;
  scope.signal.throwIfAborted();
  if (status === null) throw new SkillcellError("crashed", "The script's jail ended abruptly.");
  const exit = { status, stdout: output.stdout, stderr: output.stderr, failures: proxy?.failures ?? [] };
  if (status !== 0 && convention.strict) return convention.outcomeOf(exit, []);

  const changes = await findChanges(stage, view, merged);
  const around = { guard, broker, view, stage, limits, ask, signal: scope.signal };
  const sorted = await sortChanges(changes, around);
  const notes = describeLeftovers(sorted, changes);
  const outcome = convention.outcomeOf(exit, notes);
  if (outcome.type !== "result") return outcome;
  if (convention.strict) {
    for (const message of notes) broker.note(JSON.stringify({ type: "log", level: "warn", message }));
    for (const { action, path } of sorted.refused) {
      // The broker words the refusal, and records it.
      if (!guard.allows(action, path))
        await ask(action === "write" ? "fs.write" : "fs.remove", { area: "workspace", path });
      throw linkRefusal(guard.check(action, path));
    }
  }
  await attach(sorted, ask);
  if (sorted.writes.length + sorted.folders.length + sorted.removals.length === 0) return outcome;
  await commit(sorted, around, () => call.accept(outcome.json));
  return outcome;
}

async function openNetwork() {
  const [{ JailProxy }, { ownAuthority }] = await Promise.all([
    import("./proxy.ts"),
    import("./authority.ts"),
  ]);
  return { JailProxy, authority: await ownAuthority() };
}

async function launch(
  call: ScriptCall,
  { command, commandFile, stdin }: Convention,
  view: WorkspaceView,
  guard: PathGuard,
  listens: boolean,
): Promise<ScriptJail> {
  using pins = new DisposableStack();
  const overlays = [];
  for (const path of view.overlays) {
    // By descriptor, so that a link swapped in meanwhile cannot lead the mount elsewhere.
    const { via, rest, resolved } = pins.use(await locate(guard.check("browse", path), "self"));
    if (rest.length > 0 || resolved !== path)
      throw new SkillcellError("conflict", "A folder of the workspace was replaced just now.", {
        retryable: true,
      });
    overlays.push({ path, fd: Number(via.split("/").at(-1)) });
  }
  const sizes = [...call.scope.package.files.values(), ...call.files.map(({ bytes }) => bytes)].map(
    ({ length }) => length,
  );
  const placedBytes = sizes.reduce(
    (sum, size) => sum + size + pageBytes,
    view.copiedBytes + view.files.length * pageBytes,
  );
  const stageBytes =
    call.scope.grant.limits.tmpBytes + placedBytes + Buffer.byteLength(commandFile + stdin) + spareBytes;
  const { bwrap, filter } = call;
  return new ScriptJail(
    {
      bwrap,
      filter,
      stageBytes,
      overlays,
      hides: view.hidden.length > 0,
      listens,
      talks: !!call.scope.director,
    },
    command,
  );
}

/** Where two want one path, a given file comes first, then the skill's code, the workspace, and the skill's other files. */
async function fill(
  stage: Stage,
  { scope, files, supplies }: ScriptCall,
  view: WorkspaceView,
  ask: Ask,
): Promise<void> {
  const own = ownFiles(supplies);
  for (const [path, content] of Object.entries(own.files)) await stage.write(`skillcell/${path}`, content);
  for (const [path, target] of Object.entries(own.links)) stage.link(`skillcell/${path}`, target);
  for (const folder of view.overlays) stage.placeFolder(folder);
  for (const { name, bytes } of files) {
    if (stage.placed.has(name))
      throw invalid(
        `The file ${quoted(name)} has the name of a folder of the workspace.`,
        "Give it another name.",
      );
    await stage.placeFile(name, "given", bytes, Date.now());
  }
  for (const [folder, name] of view.hidden) stage.hide(folder, name);
  for (const [packed, content] of scope.package.files) {
    if (!packed.startsWith(assetsFolder)) continue;
    const path = packed.slice(assetsFolder.length);
    await stage.write(`skill/${path}`, content);
    if (!scope.director && (!view.kindOf(path) || isScript(path, content))) stage.placeSkillFile(path);
  }
  for (const folder of view.folders) stage.placeFolder(folder);
  // As `ctx.fs` makes a file's folders, the folder that a script may write to is there.
  for (const glob of scope.package.manifest.capabilities.fs.write) {
    const folder = /^(?:(?:[\p{L}\p{N}_ -]+|\$\{user\})\/)+/u
      .exec(glob)?.[0]
      .slice(0, -1)
      .replaceAll(userVariable, folderName(scope.user));
    if (folder && withFolders(folder).every((path) => (view.kindOf(path) ?? "folder") === "folder"))
      stage.placeFolder(folder);
  }
  for (const { path, modifiedMs } of view.files) {
    // One that has gone meanwhile, or is a link that leads out of the grant, is not shown.
    const found = await ask("fs.read", { area: "workspace", path }).catch((error: SkillcellError) => {
      if (error.code !== "not_found" && error.code !== "denied") throw error;
    });
    if (found?.bytes) await stage.placeFile(path, "copy", found.bytes, modifiedMs);
  }
}
