import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { describe, expect, test } from "vitest";
import { backup, moveStore, restore } from "../../src/entry/index.ts";
import { hostOf } from "../../src/entry/library.ts";
import { openMasterKey } from "../../src/store/master-key.ts";
import { type Tables, tables } from "../../src/store/schema.ts";
import { snapshot } from "../../src/store/snapshot.ts";
import { skillcell } from "../support/cli.ts";
import { folder } from "../support/folders.ts";
import { databases, freshDatabase } from "../support/postgres.ts";
import { install, start } from "../support/runtime.ts";
import { openStore } from "./support.ts";

const masterKey = "k".repeat(32);
const counter = {
  permission: "exec",
  capabilities: { kv: true },
  body: `const n = ((await ctx.kv.get("n")) ?? 0) + 1; await ctx.kv.set("n", n); return n;`,
};
const samples = { text: "é'😀", int: 2 ** 53 - 1, real: 0.1, blob: Buffer.from([0, 255]) };
const newFile = () => join(folder(), "copy");

describe.each(databases)("from %s", (from) => {
  test.each(databases)("every row of every table reaches %s, by backup and by move", async (to) => {
    const source = { home: folder(), database: await freshDatabase(from), masterKey };
    const store = await openStore(source.database);
    await openMasterKey(store, source.home, masterKey);
    for (const [name, { columns }] of Object.entries(tables)) {
      const row = Object.entries(columns).map(([key, type]) => [
        key,
        samples[type.replace("?", "") as "int"],
      ]);
      const insert = store.db.insertInto(name as keyof Tables);
      await insert.values(Object.fromEntries(row)).execute();
    }
    const owner = { tenant: "t", user_id: "u", space: "s", size: 1 };
    const many = Array.from({ length: 2100 }, (_, n) => ({ ...owner, key: `${n}`, value: Buffer.from("v") }));
    const large = ["x", "y"].map((key) => ({ ...owner, key, value: Buffer.from(key.repeat(3e6)) }));
    const insert = store.db.insertInto("kv");
    await insert.values([...many, ...large]).execute();

    const [file, restored, moved] = [newFile(), await freshDatabase(to), await freshDatabase(to)];
    const rows = Object.keys(tables).length + 2102 + 3;
    expect(await backup(file, source)).toMatchObject({ rows, keyFile: null });
    await restore(file, { home: folder(), database: restored, masterKey });
    await moveStore(moved, source);
    const copies = [await openStore(restored), await openStore(moved)];
    for (const [name, { key }] of Object.entries(tables)) {
      const query = sql`select * from ${sql.id(name)} order by ${sql.raw(key.join())}`;
      const read = async ({ db }: typeof store) =>
        JSON.stringify(
          (await query.execute(db)).rows
            .flatMap(Object.entries)
            .map(([column, value]) => [
              column,
              value instanceof Uint8Array ? { bytes: Buffer.from(value).toString("hex") } : value,
            ]),
        );
      const original = await read(store);
      for (const copy of copies) expect(await read(copy), name).toBe(original);
    }
    await expect(moveStore(moved, source)).rejects.toThrow("is not empty");
  });

  test("a snapshot holds up no writer and sees none of its rows", async () => {
    const store = await openStore(await freshDatabase(from));
    const seen: string[] = [];
    for await (const { table } of snapshot(store)) {
      if (seen.push(table) === 1)
        await store.db.insertInto("tenants").values({ tenant: "late", created_at: 1 }).execute();
    }
    expect(seen).toEqual(["meta"]);
  });
});

test("a move is undone if the store is used meanwhile", async () => {
  const runtime = await start();
  const to = await freshDatabase("sqlite");
  let moving = true;
  const outcome = moveStore(to, { home: runtime.home })
    .catch((error) => error)
    .finally(() => {
      moving = false;
    });
  const row = { id: "", facts: null, who: null, hash: "", body: "" };
  const audit = hostOf(runtime).store.db.insertInto("audit");
  for (let seq = 1; moving; seq++) await audit.values({ ...row, seq }).execute();
  expect(await outcome).toMatchObject({ code: "conflict" });
  expect(await (await openStore(to)).db.selectFrom("audit").selectAll().execute()).toEqual([]);
});

test("with the defaults, a new home carries on where a live one was", async () => {
  const old = await start();
  await install(old, "count", counter);
  await old.invoke("count", {}, { session: "pinned" });
  await install(old, "count", { ...counter, version: "2.0.0" });
  await install(old, "wipe", { permission: "dangerous", body: "return 'wiped';" });
  const { approvalId } = (await old.invoke("wipe")).meta;
  mkdirSync(join(old.home, "workspaces/default"), { recursive: true });
  writeFileSync(join(old.home, "workspaces/default/notes.txt"), "kept");
  const [file, home] = [newFile(), folder()];
  expect((await skillcell(old.home, ["backup", file])).stdout).toContain(`${file}.key`);
  for (const each of [file, `${file}.key`]) expect(statSync(each).mode & 0o777).toBe(0o600);
  await expect(backup(file, { home: old.home })).rejects.toMatchObject({ code: "conflict" });
  await expect(restore(file, { home: old.home })).rejects.toThrow("is not empty");
  expect((await skillcell(home, ["restore", file, "--json"])).json).toMatchObject({ files: 1 });

  const next = await start({ home });
  const result = await next.invoke("count", {}, { session: "pinned" });
  expect(result).toMatchObject({ data: 2, meta: { version: "1.0.0" } });
  const waiting = await hostOf(next).store.db.selectFrom("approvals").selectAll().execute();
  expect(waiting).toMatchObject([{ id: approvalId, state: "rejected" }]);
  expect(readFileSync(join(home, "workspaces/default/notes.txt"), "utf8")).toBe("kept");
  expect(await next.audit.verify()).toMatchObject({ ok: true });
});

test("a cut, altered or foreign backup is refused and leaves nothing behind", async () => {
  const { home } = await start({ home: folder({ "workspaces/default/a": "a" }), masterKey });
  const file = newFile();
  await backup(file, { home, masterKey });
  const good = readFileSync(file);
  const flipped = (at: number) => good.map((byte, index) => (index === at ? byte ^ 1 : byte));
  const cases: [Uint8Array | string, string, string?][] = [
    ...[30, 90, good.length - 1].map((end): [Buffer, string] => [good.subarray(0, end), "cut short"]),
    [flipped(100), "altered"],
    [flipped(good.length - 1), "altered"],
    [Buffer.concat([good, Buffer.alloc(1)]), "altered"],
    ["", "not a Skillcell backup"],
    ["skillcell-backup 2\n", "format"],
    [good, "master key", "x".repeat(32)],
  ];
  for (const [bytes, message, key = masterKey] of cases) {
    const target = folder();
    writeFileSync(file, bytes);
    await expect(restore(file, { home: target, masterKey: key })).rejects.toThrow(message);
    expect(readdirSync(target)).toEqual([]);
  }
  await expect(backup(`${file}2`, { home: folder() })).rejects.toThrow("no store");
  expect(existsSync(`${file}2`)).toBe(false);
});

test("a restore that cannot place its files leaves the store empty, and can be run again", async () => {
  const old = await start({ home: folder({ "workspaces/default/a": "a" }) });
  await install(old, "count", counter);
  const [file, home] = [newFile(), folder({ workspaces: "a file in the folder's way" })];
  await backup(file, { home: old.home });
  await expect(restore(file, { home })).rejects.toThrow();
  rmSync(join(home, "workspaces"));
  expect(await restore(file, { home })).toMatchObject({ files: 1 });
  expect((await (await start({ home })).invoke("count")).data).toBe(1);
});
