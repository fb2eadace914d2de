import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Loopback } from "../../src/services/connections/loopback.ts";
import { freePort } from "../support/postgres-server.ts";

const log = { debug() {}, info() {}, warn() {}, error() {} };

/** Closes the server while `answer` has a request in hand. */
async function closeDuring(answer) {
  const asked = Promise.withResolvers<void>();
  const loopback = new Loopback((_, outgoing) => {
    asked.resolve();
    answer(outgoing);
  }, log);
  const url = `http://127.0.0.1:${await freePort()}`;
  await loopback.listen(url);
  const page = fetch(url).then(
    (response) => response.text(),
    () => "cut off",
  );
  await asked.promise;
  await loopback.close();
  return page;
}

test("a page that is being answered reaches the browser before the server closes", async () => {
  expect(await closeDuring((outgoing) => sleep(50).then(() => outgoing.end("connected")))).toBe("connected");
});

test("a page that is never answered does not keep the server open", async () => {
  expect(await closeDuring(() => {})).toBe("cut off");
});
