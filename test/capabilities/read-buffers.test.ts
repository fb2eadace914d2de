import { realpathSync } from "node:fs";
import { truncate } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PathGuard } from "../../src/capabilities/files/guard.ts";
import { readChecked } from "../../src/capabilities/files/read.ts";
import { recycle } from "../../src/capabilities/files/read-buffers.ts";
import { folder } from "../support/folders.ts";

const size = 2 ** 20;

// A channel that holds a small write says that it has room, so the buffer is recycled before it has been sent.
test("what is read of a file that shrank shares no memory with earlier or later reads", async () => {
  const root = realpathSync(folder({ mine: "m".repeat(size), theirs: "t".repeat(size) }));
  const guard = new PathGuard(root);
  const theirs = () => readChecked(guard.check("read", "theirs"), async () => {});
  recycle(await theirs());
  const mine = await readChecked(guard.check("read", "mine"), () => truncate(join(root, "mine"), 20_000));
  recycle(mine);
  await theirs();
  expect([mine.length, Buffer.from(mine.buffer).includes("t")]).toEqual([20_000, false]);
});
