import { globSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { WaitingFirst } from "./test/support/order.ts";

// The tests reach only their own servers, and name their own proxy and authority. Every process that they start inherits this.
for (const name of Object.keys(process.env))
  if (/^((https?|all|no)_proxy|NODE_USE_ENV_PROXY|NODE_EXTRA_CA_CERTS)$/i.test(name))
    delete process.env[name];

const all = "test/**/*.test.ts";
/** These change a process for good: a library keeps the clock or the module that it first saw, and so does the host. */
const lasting =
  /useFakeTimers|setSystemTime|vi\.mock\(|stubEnv|stubGlobal|syncBuiltinESMExports|\.register\(\)/;
const apart = globSync(all).filter((file) => lasting.test(readFileSync(file, "utf8")));

const common = {
  testTimeout: 60_000,
  hookTimeout: 60_000,
  // The default of one second fails on a busy machine.
  expect: { poll: { timeout: 30_000 } },
};

export default defineConfig({
  test: {
    globalSetup: ["test/support/whole-run.ts"],
    // Most tests wait for other processes, so there is room for more files than cores.
    maxWorkers: availableParallelism() + 2,
    sequence: { sequencer: WaitingFirst },
    // A shared one would give "together" the other project's copies of the host's modules too.
    sharedViteServer: false,
    projects: [
      { test: { ...common, name: "apart", include: apart } },
      {
        test: {
          ...common,
          name: "together",
          include: [all],
          exclude: apart,
          isolate: false,
          setupFiles: ["test/support/each-file.ts"],
          // Node loads the host itself, once a process.
          server: {
            deps: {
              external: [
                new RegExp(`^${RegExp.escape(import.meta.dirname)}/(src/(?!console/)|sandbox/protocol/)`),
              ],
            },
          },
        },
      },
    ],
  },
});
