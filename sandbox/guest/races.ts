import type { GuestCall } from "./call.ts";

const { apply } = Reflect;

/** These three can settle before their parts do, and nothing else tells their losers from forgotten work. */
export function noticeRaces(running: () => GuestCall | undefined): void {
  const noticing = (hasLosersOnSuccess: boolean): object => ({
    __proto__: null,
    apply(combine: () => Promise<unknown>, self: unknown, args: unknown[]): Promise<unknown> {
      const call = running();
      const combined: Promise<unknown> = apply(combine, self, args);
      if (!call) return combined;
      call.excuses++;
      if (hasLosersOnSuccess) return combined;
      return combined.then((values) => {
        call.excuses--;
        return values;
      });
    },
  });
  Promise.all = new Proxy(Promise.all, noticing(false));
  Promise.any = new Proxy(Promise.any, noticing(true));
  Promise.race = new Proxy(Promise.race, noticing(true));
}
