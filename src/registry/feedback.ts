import { LRUCache } from "lru-cache";
import { unknownSkill } from "../audit/entry.ts";
import { checkNote, checkNumber } from "../model/arguments.ts";
import { SkillcellError } from "../model/errors.ts";
import { checkLabel, checkTenant, defaultTenant, type Owner, ownerOf } from "../model/owner.ts";
import { type Page, type Paging, page } from "../model/paging.ts";
import { installedName } from "./lookup.ts";
import type { Services } from "./services.ts";
import { everyTenant } from "./target.ts";

export interface Rating {
  callId: string;
  name: string;
  version: string;
  /** From 1 to 5. */
  rating: number;
  comment: string;
  at: number;
}

interface Evidence {
  calls: number;
  successes: number;
  raters: number;
  /** The mean of each rater's mean. */
  rating: number;
}

const windowMs = 30 * 86_400_000;
const weights = { prior: 5, mostCalls: 20, rater: 4, mostRaters: 10 };

/** A weighted mean that starts at 0.5. Each source is capped, so that heavy use cannot drown out ratings. */
function score({ calls, successes, raters, rating }: Evidence): number {
  const used = Math.min(calls, weights.mostCalls);
  const rated = Math.min(raters, weights.mostRaters) * weights.rater;
  const sum = weights.prior / 2 + (used * successes) / (calls || 1) + (rated * (rating - 1)) / 4;
  return Math.round((sum / (weights.prior + used + rated)) * 1000) / 1000;
}

function withoutOperation(name: string): string {
  return name.replace(/\..*/s, "");
}

/** Users' ratings of calls, and the quality score made from them and from the success rate. */
export class Feedback {
  protected readonly services: Services;
  readonly #scores = new LRUCache<string, Promise<Map<string, number>>>({ max: 500, ttl: 10_000 });

  constructor(services: Services) {
    this.services = services;
  }

  /** Only the user who made a call can rate it. Rating it again replaces the rating. */
  async rate(
    callId: string,
    options: Partial<Owner> & { rating: number; comment?: string },
  ): Promise<Rating> {
    const { store, audit } = this.services;
    const rating = checkNumber("rating", options?.rating, 1, 5);
    const change = { rating, comment: checkNote("comment", options.comment), at: Date.now() };
    const { tenant, user } = ownerOf(options);
    const call = await audit.get({ tenant, user }, checkLabel("call's ID", callId));
    const skill = withoutOperation(call?.name ?? "");
    // By digest: a folder run with a throwaway key may bear the name of a published skill.
    const published = await store.db
      .selectFrom("versions")
      .select("version")
      .where((eb) => eb.and({ skill, digest: call?.digest ?? "" }))
      .executeTakeFirst();
    if (!published || call?.kind !== "call" || call.status === "pending") {
      throw new SkillcellError("not_found", "You made no finished call of an installed skill with that ID.", {
        hint: "Use `meta.callId` from the call's result.",
      });
    }
    const { version } = published;
    await store.db
      .insertInto("feedback")
      .values({ call_id: callId, tenant, user_id: user, skill, version, ...change })
      .onConflict((conflict) => conflict.column("call_id").doUpdateSet(change))
      .execute();
    await audit.admin({ tenant, user }, "feedback", { callId, name: skill, rating });
    this.#scores.delete(tenant);
    return { callId, name: skill, version, ...change };
  }

  /** The ratings that a tenant's users gave a skill, oldest call first. */
  async ratings(name: string, options: Paging & { tenant?: string } = {}): Promise<Page<Rating>> {
    const { db } = this.services.store;
    const tenant = checkTenant(options.tenant ?? defaultTenant);
    const skill = await installedName(db, tenant, name);
    return page<Rating>(
      options,
      ({ callId }) => callId,
      (after, count) =>
        db
          .selectFrom("feedback")
          .select(["call_id as callId", "skill as name", "version", "rating", "comment", "at"])
          .where((eb) => eb.and({ tenant, skill }))
          .where("call_id", ">", after)
          .orderBy("call_id")
          .limit(count)
          .execute(),
    );
  }

  /** From 0 to 1 by full name, for one tenant or over all; up to ten seconds old. Unused skills are absent. */
  async quality(tenant?: string): Promise<Map<string, number>> {
    const key = tenant === undefined ? everyTenant : checkTenant(tenant);
    const scores = this.#scores.get(key) ?? this.#measure(tenant);
    if (!this.#scores.has(key)) {
      this.#scores.set(key, scores);
      scores.catch(() => this.#scores.delete(key));
    }
    return scores;
  }

  async #measure(tenant?: string): Promise<Map<string, number>> {
    const { store, audit } = this.services;
    const evidence = new Map<string, Evidence>();
    const about = (skill: string): Evidence => {
      const known = evidence.get(skill) ?? { calls: 0, successes: 0, raters: 0, rating: 0 };
      evidence.set(skill, known);
      return known;
    };
    const scope = tenant === undefined ? { allTenants: true } : { tenant };
    for (const row of await audit.stats({ ...scope, by: "skill", from: Date.now() - windowMs })) {
      // Wrong arguments are the caller's fault.
      const calls = row.calls - row.argumentErrors;
      if (calls === 0 || row.skill === unknownSkill) continue;
      const skill = about(withoutOperation(row.skill ?? ""));
      skill.calls += calls;
      skill.successes += row.successes;
    }
    // One voice for each user, however many calls they rate.
    const voices = store.db
      .selectFrom("feedback")
      .select((eb) => ["skill", eb.fn.avg<number>("rating").as("rating")])
      .where((eb) => eb.and({ tenant }))
      .groupBy(["tenant", "skill", "user_id"]);
    const rated = await store.db
      .selectFrom(voices.as("voices"))
      .select((eb) => [
        "skill",
        eb.fn.avg<number>("rating").as("rating"),
        eb.fn.countAll<number>().as("raters"),
      ])
      .groupBy("skill")
      .execute();
    for (const { skill, ...ratings } of rated) Object.assign(about(skill), ratings);
    return new Map([...evidence].map(([skill, known]) => [skill, score(known)]));
  }
}
