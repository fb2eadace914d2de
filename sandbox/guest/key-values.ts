import { failure } from "./errors.ts";
import { exactly, refuseOptions } from "./options.ts";
import type { Platform } from "./platform.ts";
import type { Context, ExpiryOptions, KeyValues } from "./types.ts";

function ttlOf(method: string, options: ExpiryOptions | undefined): number | undefined {
  // Other stores take a lifetime here, and passing over it would keep the value for ever.
  refuseOptions(method, typeof options === "number" ? `${options}` : options, ["ttlMs"]);
  return options?.ttlMs;
}

/** How often the function of one update may itself write the key, which makes the update start again. */
const maxOwnWrites = 10;

/** A call's updates of one key. */
interface Line {
  /** They wait here. In the host they would take the places that the first needs to commit. */
  last?: Promise<unknown>;
  /** Whether the first one's function is on the stack, or waits for something. */
  state?: "running" | "waiting" | undefined;
  /** Whether the call has written the key since that function began. */
  written?: boolean;
}

function writesItsKey(key: string): Error {
  return failure(
    "invalid_input",
    `kv.update cannot end, since this call writes ${JSON.stringify(key)} during it.`,
    {
      hint: "Have its function only return the new value, and await the update before you write the key again.",
    },
  );
}

/** `ctx.kv`. */
export function createKeyValues(request: Platform["request"], currentCall: () => object): Context["kv"] {
  function space(tenant?: true): KeyValues {
    const lines = new WeakMap<object, Map<string, Line>>();

    function noteWrite(key: string): void {
      const line = lines.get(currentCall())?.get(key);
      if (line?.state) line.written = true;
    }

    async function update<Value>(
      key: string,
      line: Line,
      change: (old?: Value) => unknown,
      ttlMs?: number,
    ): Promise<Value> {
      for (let ownWrites = 0; ; ) {
        const { value: old, stamp } = (await request("kv.begin", { key, tenant })).value;
        try {
          Object.assign(line, { state: "running", written: false });
          const computing = change(old as Value | undefined);
          line.state = "waiting";
          const value = await computing;
          line.state = undefined;
          if (line.written && ++ownWrites > maxOwnWrites) throw writesItsKey(key);
          if (value === undefined) {
            throw failure("invalid_input", "The function given to kv.update returned nothing.", {
              hint: "Return the new value. To remove a key, use kv.delete.",
            });
          }
          if ((await request("kv.commit", { key, tenant, value, ttlMs, stamp })).value) return value as Value;
        } catch (error) {
          line.state = undefined;
          await request("kv.abort", { key, tenant });
          throw error;
        }
      }
    }

    return {
      get: exactly(
        "kv.get",
        1,
        async <Value>(key: string) =>
          (await request("kv.get", { key, tenant })).value.value as Value | undefined,
      ),
      async set(key, value = null, options = undefined) {
        noteWrite(key);
        await request("kv.set", { key, tenant, value, ttlMs: ttlOf("kv.set", options) });
      },
      async update<Value>(key: string, change: (old?: Value) => unknown, options?: ExpiryOptions) {
        if (typeof change !== "function") {
          throw failure("invalid_input", "kv.update takes a function from the old value to the new.", {
            hint: 'Write ctx.kv.update("n", (n = 0) => n + 1), or use kv.set.',
          });
        }
        const ttlMs = ttlOf("kv.update", options);
        const byKey = lines.get(currentCall()) ?? new Map<string, Line>();
        const line = byKey.get(key) ?? {};
        lines.set(currentCall(), byKey.set(key, line));
        // It would wait for the update that waits for it.
        if (line.state === "running") throw writesItsKey(key);
        const run = () => update(key, line, change, ttlMs);
        const updated = line.last?.then(run, run) ?? run();
        line.last = updated;
        return await updated;
      },
      delete: exactly("kv.delete", 1, async (key: string) => {
        noteWrite(key);
        await request("kv.delete", { key, tenant });
      }),
      list: exactly(
        "kv.list",
        1,
        async (prefix: string = "") => (await request("kv.list", { prefix, tenant })).value,
      ),
    };
  }
  return { ...space(), tenant: space(true) };
}
