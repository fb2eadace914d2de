import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { clearLog } from "../../src/store/sqlite.ts";
import type { Store } from "../../src/store/store.ts";
import { folder } from "../support/folders.ts";
import { patiently } from "../support/pool.ts";
import { openStore } from "./support.ts";

/** Enough commits to wake the thread, and too few pages for SQLite to copy the log by itself. */
async function commitMany(store: Store, value: string) {
  for (let count = 0; count < 256; count++) {
    await store.exclusively("test", (trx) =>
      trx
        .insertInto("meta")
        .values({ name: "mark", value: `${value} ${count}` })
        .onConflict((conflict) => conflict.column("name").doUpdateSet({ value: `${value} ${count}` }))
        .execute(),
    );
  }
}

test("the log reaches the database without a commit doing it, and is gone once the store is closed", async () => {
  const home = folder({});
  const store = await openStore(join(home, "store.db"));
  await commitMany(store, "copied");
  await expect.poll(() => readFileSync(join(home, "store.db")).includes("copied"), patiently).toBe(true);
  await store.close();
  expect(readdirSync(home)).toEqual(["store.db"]);
});

test("clearing the log waits for a copy that is under way", async () => {
  const home = folder({});
  const store = await openStore(join(home, "store.db"));
  for (let round = 0; round < 30; round++) {
    await commitMany(store, `round ${round}`);
    await new Promise((resolve) => setTimeout(resolve, round % 3));
    await clearLog(store.db);
    expect(readFileSync(join(home, "store.db-wal"))).toHaveLength(0);
  }
});
