import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { initdb, newCluster } from "./postgres-server.ts";

export default function prepare() {
  // Runners and the command run from dist/, so the tests need it fresh.
  execFileSync(process.execPath, ["scripts/build.mjs"], { stdio: "inherit" });
  if (!initdb) return;
  const cluster = newCluster();
  process.env.SKILLCELL_TEST_CLUSTER = cluster;
  return () => rmSync(cluster, { recursive: true });
}
