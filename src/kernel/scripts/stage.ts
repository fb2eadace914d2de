import { linkSync, lstatSync, mkdirSync, type Stats, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { posix } from "node:path";
import { workFolder } from "./script-jail.ts";
import type { WorkspaceView } from "./workspace-view.ts";

/** A larger file is written off the host's thread. */
const inlineBytes = 256 * 1024;

/** What the host put in the work folder, and so is no change. */
export type Placed =
  | { kind: "folder" | "hidden" | "skill" }
  | { kind: "copy"; stamp?: string }
  | { kind: "given"; stamp?: string; bytes: Uint8Array };

/** A script can give a file any size and modification time, but not an inode or a change time. */
export const stampOf = (stats: Stats): string =>
  `${stats.ino} ${stats.ctimeMs} ${stats.mtimeMs} ${stats.size}`;

/** Fills a jail's stage, before anything of the skill's runs. What is placed first at a path stays. */
export class Stage {
  readonly root: string;
  readonly work: string;
  readonly placed = new Map<string, Placed>([["", { kind: "folder" }]]);
  readonly anchors = new Map<string, number>();
  readonly #made = new Set<string>();

  constructor(root: string) {
    this.root = root;
    this.work = root + workFolder;
    for (const folder of [workFolder, "/tmp/home", "/tmp/shm", "/skill"]) this.#makeFolder(root + folder);
  }

  /** Notes which folders these are. The script can move them, or one above them, and put anything in their place. */
  anchor(folders: string[]): void {
    for (const path of folders) this.anchors.set(path, lstatSync(posix.join(this.work, path)).ino);
  }

  /** Writes a file outside the work folder. */
  async write(path: string, content: string | Uint8Array): Promise<void> {
    this.#makeFolder(posix.dirname(`${this.root}/${path}`));
    await put(`${this.root}/${path}`, content);
  }

  link(path: string, target: string): void {
    symlinkSync(target, `${this.root}/${path}`);
  }

  /** Returns false if something else is in the way. */
  placeFolder(path: string): boolean {
    const known = this.placed.get(path);
    if (known) return known.kind === "folder";
    if (!this.#claim(path, { kind: "folder" })) return false;
    mkdirSync(`${this.work}/${path}`);
    return true;
  }

  async placeFile(
    path: string,
    kind: "given" | "copy",
    bytes: Uint8Array,
    modifiedMs: number,
  ): Promise<void> {
    // The file is dated in the past, so that any write by the script changes its time.
    const earlier = Math.floor(Math.min(modifiedMs, Date.now() - 1000) / 1000);
    const placed: Placed = kind === "given" ? { kind, bytes } : { kind };
    if (!this.#claim(path, placed)) return;
    await put(`${this.work}/${path}`, bytes);
    utimesSync(`${this.work}/${path}`, earlier, earlier);
    placed.stamp = stampOf(lstatSync(`${this.work}/${path}`));
  }

  /** Lets a file of the skill be found by its relative path. */
  placeSkillFile(path: string): void {
    if (this.#claim(path, { kind: "skill" })) symlinkSync(`/skill/${path}`, `${this.work}/${path}`);
  }

  hide(folder: string, name: Buffer): void {
    const target = Buffer.concat([Buffer.from(`${this.work}/${folder}/`), name]);
    if (!this.placeFolder(folder) || lstatSync(target, { throwIfNoEntry: false })) return;
    linkSync(`${this.root}/whiteout`, target);
    this.placed.set(posix.join(folder, name.toString()), { kind: "hidden" });
  }

  /** False for what the script never saw of the workspace: a file too large to copy, or what something else covered. */
  showed(path: string, view: WorkspaceView): boolean {
    const own = this.placed.get(path)?.kind;
    if (own) return own === "copy" || own === "folder";
    return (
      view.overlayOf(path) !== undefined &&
      this.showed(path.slice(0, Math.max(path.lastIndexOf("/"), 0)), view)
    );
  }

  #claim(path: string, placed: Placed): boolean {
    if (this.placed.has(path) || !this.placeFolder(posix.dirname(path).replace(/^\.$/, ""))) return false;
    this.placed.set(path, placed);
    return true;
  }

  #makeFolder(folder: string): void {
    if (!this.#made.has(folder)) mkdirSync(folder, { recursive: true });
    this.#made.add(folder);
  }
}

/** Packages keep no modes, so a file is executable if it names its interpreter. */
function put(path: string, content: string | Uint8Array): Promise<void> | void {
  const bytes = typeof content === "string" ? Buffer.from(content) : content;
  const options = { mode: bytes[0] === 0x23 && bytes[1] === 0x21 ? 0o755 : 0o644, flag: "wx" };
  return bytes.length > inlineBytes ? writeFile(path, bytes, options) : writeFileSync(path, bytes, options);
}
