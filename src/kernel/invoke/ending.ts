import { maxDetailsLength, type WireError } from "../../../sandbox/protocol/requests.ts";
import type { SkillcellError } from "../../model/errors.ts";
import { nestsDeeper } from "../../model/json.ts";
import type { ResultError, ResultFile, ResultMeta, Status } from "../../model/result.ts";

/** How a call ended, before it is recorded and becomes a result. */
export interface Ending {
  status: Status;
  data?: unknown;
  /** The JSON of `data`, if it is at hand. */
  json?: string;
  error?: ResultError;
  files?: ResultFile[] | undefined;
  meta?: Partial<ResultMeta>;
  /** The host or another call caused the failure, so it says nothing about the skill. */
  blameless?: true;
}

const maxWireLength = 64 * 1024;
const maxDetailsDepth = 16;

export function refusal(error: SkillcellError): Ending {
  const { code, message, hint, issues, retryable, retryAfterMs, connectUrl } = error;
  return {
    status: retryable ? "retryable" : "fatal",
    error: present({ code, message, hint, issues, retryAfterMs, connectUrl }),
  };
}

/** What a skill threw. `json` comes from a runner, so nothing about its shape is taken on trust. */
export function thrownBySkill(
  json: string,
  scrub: (text: string) => string,
  mapStack: (stack: string) => string,
): Ending {
  let wire: WireError | undefined;
  try {
    if (json.length <= maxWireLength) wire = JSON.parse(json);
  } catch {
    // It is then reported without detail.
  }
  const text = (value: unknown): string | undefined => (typeof value === "string" ? scrub(value) : undefined);
  const code = (value: unknown): string | undefined => text(value)?.match(/^[\w.-]{1,64}$/)?.[0];
  const cause = (given: WireError | undefined, depth: number): ResultError["cause"] =>
    given && depth < 5
      ? present({
          code: code(given.code),
          message: text(given.message) ?? "",
          cause: cause(given.cause, depth + 1),
        })
      : undefined;
  // The host's own check of a result gives these two codes, so a runner gains nothing by claiming them.
  if (wire?.unsendable && (wire.code === "invalid_output" || wire.code === "too_large")) {
    const [message = "", hint] = [wire.message, wire.hint].map((part) => text(part)?.slice(0, 500));
    return { status: "fatal", error: present({ code: wire.code, message, hint }) };
  }
  const pause = wire?.retryAfterMs;
  const retryAfterMs =
    typeof pause === "number" && pause >= 0 ? Math.ceil(Math.min(pause, 86_400_000)) : undefined;
  const error = present({
    code: code(wire?.code) ?? "skill_error",
    message: text(wire?.message) || "The skill failed without a message.",
    hint: text(wire?.hint),
    name: wire?.name === "Error" ? undefined : code(wire?.name),
    // The "…" tells the audit that the text was cut, and so may end in the start of a sensitive value.
    status: Number.isFinite(wire?.status)
      ? wire?.status
      : text(wire?.status)?.replace(/(?<=^.{100}).+/s, "…"),
    details: detailsOf(wire?.details, scrub),
    retryAfterMs,
    source: "skill" as const,
    stack: mapStack(text(wire?.stack) ?? "") || undefined,
    cause: cause(wire?.cause, 0),
  });
  return { status: wire?.retryable === true || retryAfterMs !== undefined ? "retryable" : "fatal", error };
}

function detailsOf(json: unknown, scrub: (text: string) => string): unknown {
  if (typeof json !== "string" || json.length > maxDetailsLength) return undefined;
  if (nestsDeeper(json, maxDetailsDepth)) return `The details are nested more than ${maxDetailsDepth} deep.`;
  try {
    return JSON.parse(json, (_, value) => {
      if (typeof value === "string") return scrub(value);
      if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [scrub(key), item]));
    });
  } catch {
    return undefined;
  }
}

/** Leaves out what is undefined, so that the library's result equals the JSON of the other entry points. */
function present<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
}

/** A failure must not invite a retry that would repeat a side effect. */
export function asTold({ unrepeatable }: { unrepeatable: boolean }, ending: Ending): Ending {
  const invites = ending.status === "retryable" || ending.error?.connectUrl;
  return invites && unrepeatable ? afterEffects(ending) : ending;
}

export function afterEffects({ error, meta }: Ending): Ending {
  const { retryAfterMs: _, hint, ...rest } = error as NonNullable<Ending["error"]>;
  if (rest.connectUrl) rest.afterEffects = true;
  const warning = "A side effect had begun, so check what happened before calling again.";
  return { status: "fatal", error: { ...rest, hint: hint ? `${warning} ${hint}` : warning }, meta };
}
