// Usage: npm run conformance -- DIR. docs/checks.md describes the folders in DIR.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { run as jsonSchema } from "./conformance/json-schema.ts";
import { run as skillMd } from "./conformance/skill-md.ts";
import { run as web } from "./conformance/web.ts";

const suites = { wpt: web, "json-schema-suite": jsonSchema, "skill-md": skillMd };

const [given] = process.argv.slice(2);
if (!given) {
  console.error(`Usage: npm run conformance -- DIR, where DIR holds ${Object.keys(suites).join(", ")}`);
  process.exit(2);
}
// npm runs scripts in the package's folder, not in the one where the path was typed.
const dataDir = resolve(process.env.INIT_CWD ?? "", given);

const short: string[] = [];
for (const [folder, run] of Object.entries(suites)) {
  try {
    if (!existsSync(join(dataDir, folder))) throw new Error(`${join(dataDir, folder)} is missing.`);
    if (!(await run(dataDir))) short.push(folder);
  } catch (error) {
    console.log(`FAILED ${folder}: ${(error as Error).message}`);
    short.push(folder);
  }
}
console.log(short.length > 0 ? `Short of the target: ${short.join(", ")}` : "Every suite meets its target.");
process.exitCode = short.length > 0 ? 1 : 0;
