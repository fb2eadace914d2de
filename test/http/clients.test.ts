import { expect, test } from "vitest";
import { packSkill } from "../../src/services/packing/pack.ts";
import { startServer } from "../support/http.ts";
import { install, keyOf, skillFolder } from "../support/runtime.ts";

const { runtime, as, anyone } = await startServer({ shared: true });
await install(runtime, "show", "return ctx.tmp.readText(input.name);");
await install(runtime, "wipe", { permission: "dangerous", body: "return 'wiped';" });
const [caller, approver] = [await as("caller"), await as("approver")];
const asJson = { headers: { "content-type": "application/json" } };

function formOf(fields: Record<string, string | File>) {
  const form = new FormData();
  for (const [field, value] of Object.entries(fields)) form.append(field, value);
  return form;
}

const held = async (n: number) => (await caller("POST /v1/skills/wipe/invoke", { input: { n } })).json.meta;

test("an approval whose body says something else does not run the call", async () => {
  const { approvalId, callId } = await held(1);
  expect((await approver(`POST /v1/approvals/${approvalId}/approve`, { approved: false })).status).toBe(400);
  expect((await caller(`GET /v1/calls/${callId}`)).json.status).toBe("pending");
});

test.each([
  ["approve", "done", { reason: "Checked." }, "Checked."],
  ["approve", "done", null, undefined],
  ["reject", "rejected", { comment: "Too broad." }, "Too broad."],
])("%s leaves it %s with %j, and audits the reason", async (verb, state, body, reason) => {
  const { approvalId } = await held(2);
  expect((await approver(`POST /v1/approvals/${approvalId}/${verb}`, body)).json.state).toBe(state);
  const [record] = (await runtime.audit.query({ kind: "admin", limit: 1 })).records;
  expect([record?.name, record?.details?.reason]).toEqual([`approval.${verb}`, reason]);
});

test.each([
  ["text in JSON", "", { name: "a.txt", text: "é" }, asJson, "é"],
  ["base64 in JSON", "", { name: "a.txt", base64: "w6k=" }, asJson, "é"],
  [
    "named JSON, which is the file",
    "?name=a.txt",
    { name: "b", text: "c" },
    asJson,
    '{"name":"b","text":"c"}',
  ],
  ["a form with a name", "", formOf({ file: new File(["é"], "blob"), name: "a.txt" }), {}, "é"],
])(
  "a file is uploaded as %s, and unset fields of the call may be null",
  async (_, query, body, init, text) => {
    const { id } = (await caller(`POST /v1/files${query}`, body, init)).json;
    const unset = { session: null, user: null, timeoutMs: null, range: null };
    const call = { input: { name: "a.txt" }, files: [id], ...unset };
    expect((await caller("POST /v1/skills/show/invoke", call)).json.data).toBe(text);
  },
);

test("a package is published from a form", async () => {
  const file = new File(
    [new Uint8Array(await packSkill(skillFolder("new", "return 1;"), keyOf()))],
    "new.skill",
  );
  const publisher = await as("publisher", { publisher: "acme" });
  expect((await publisher("POST /v1/packages", formOf({ file, other: file }))).status).toBe(400);
  expect((await publisher("POST /v1/packages", formOf({ file }))).json.name).toBe("acme/new");
});

test("common mistakes are told their cause and remedy", async () => {
  const bare = await anyone("GET /v1/skills", undefined, { headers: { authorization: caller.token } });
  expect(bare.json.error.message).toContain("does not start with Bearer");
  const empty = await anyone("GET /v1/skills", undefined, { headers: { authorization: "Bearer " } });
  expect(empty.json.error.message).toBe("The request has no token.");
  expect((await caller("GET /metrics")).json.error.hint).toContain("--role admin --operator");
  const mistyped = await caller("POST /v1/skills/show/invoke", { session: 7 });
  expect(mistyped.json.error.message).toContain("session: expected string, received number");
  expect((await caller("POST /v1/files", { rows: [] }, asJson)).json.error.hint).toContain("?name=");
});

test("a route that takes no body refuses one, and changes nothing", async () => {
  const operator = await as("admin", { operator: true });
  expect((await operator("DELETE /v1/skills/show", { tenant: "sales" })).status).toBe(400);
  expect((await operator("POST /v1/skills/show/available", {})).status).toBe(200);
});
