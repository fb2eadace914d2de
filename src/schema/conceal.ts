import { unescape as percentDecoded } from "node:querystring";
import { redacted } from "./sensitive.ts";

export type Hidden = string | number;

// Past either limit, searching would cost too much, and values are hidden unseen.
const maxHidden = 256;
const maxSearched = 128 * 1024;

/** The text and numbers of `value` that `shown`, its redacted copy, leaves out. */
export function hiddenIn(value: unknown, shown: unknown): Hidden[] {
  if (typeof value === "object" && value !== null) {
    const part = (key: string): unknown => (shown === redacted ? shown : Object(shown)[key]);
    return Object.entries(value).flatMap(([key, item]) => hiddenIn(item, part(key)));
  }
  const isHidden =
    shown === redacted && value !== "" && (typeof value === "string" || typeof value === "number");
  return isHidden ? [value] : [];
}

/** Without what a URL, a form, a path or JSON's escapes may change. */
const plain = (text: string): string => text.toLowerCase().replace(/[\s+/\\]+/g, "");

/** The starts of a value's spellings. */
function signsOf(value: Hidden): string[] {
  const start = `${value}`.slice(0, 256);
  const spellings = [start, percentDecoded(start), JSON.stringify(start).slice(1, -1)];
  return spellings.map((text) => plain(text).slice(0, 32));
}

/** Makes a function that hides values that were marked sensitive elsewhere, wherever they turn up. */
export function concealer(hidden: ReadonlySet<Hidden>): (whole: unknown) => unknown {
  const signs = hidden.size > maxHidden ? undefined : [...new Set([...hidden].flatMap(signsOf))];
  let searched = 0;
  function shows(text: string, among: string[]): boolean {
    const forms = (text.includes("%") ? [text, percentDecoded(text)] : [text]).map(plain);
    // A message that quotes only the start of a long text may have cut the value short.
    const length = text.includes("…") ? 4 : undefined;
    return among.some((sign) => forms.some((form) => form.includes(sign.slice(0, length))));
  }
  function copy(value: unknown): unknown {
    if (typeof value === "number") return !signs || hidden.has(value) ? redacted : value;
    if (typeof value === "string") {
      searched += value.length + 8;
      return !signs || searched > maxSearched || shows(value, signs) ? redacted : value;
    }
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(copy);
    // A name counts only if it is the value itself, or a short value would hide every name.
    const name = (key: string): string => (hidden.has(key) ? redacted : key);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [name(key), copy(item)]));
  }
  return (whole) => {
    searched = 0;
    return copy(whole);
  };
}
