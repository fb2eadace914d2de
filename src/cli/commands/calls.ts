import type { Command } from "commander";
import type { Owner } from "../../model/owner.ts";
import { everyPage } from "../../model/paging.ts";
import { listing, print, time } from "../output.ts";
import { type Collecting, saveFile, showResult } from "../result.ts";
import { wholeNumber } from "../values.ts";
import { tenantOption, userOption, withRuntime } from "../with-runtime.ts";

export function register(program: Command): void {
  program
    .command("calls")
    .description("get the result of an earlier call")
    .command("get <call-id>")
    .description("print a call's result, as `run` does")
    .option("--wait", "wait while it is pending")
    .option("--out <dir>", "save attached files there, overwriting nothing")
    .addOption(tenantOption())
    .addOption(userOption())
    .action((id: string, options: Collecting & { wait?: boolean }, command: Command) =>
      withRuntime(command, async (runtime) => {
        const result = await runtime.calls[options.wait ? "wait" : "get"](id, options);
        await showResult(command, runtime, result, options);
      }),
    );

  program
    .command("files")
    .description("save a file that a call attached")
    .command("get <file-id>")
    .description("save the file under its own name, overwriting nothing")
    .option("--out <dir>", "the folder", ".")
    .addOption(tenantOption())
    .addOption(userOption())
    .action(async (id: string, options: Collecting, command: Command) => {
      const path = await withRuntime(command, (runtime) => saveFile(runtime, id, options));
      print(command, { id, path }, () => `Saved ${path}`);
    });

  const feedback = program.command("feedback").description("rate a call, or read a skill's ratings");

  feedback
    .command("rate", { isDefault: true })
    .description("rate a call that you made")
    .argument("<call-id>")
    .argument("<rating>", "from 1 to 5", wholeNumber)
    .option("--comment <text>", "what was good or bad")
    .addOption(tenantOption())
    .addOption(userOption())
    .action(
      async (
        id: string,
        rating: number,
        options: Partial<Owner> & { comment?: string },
        command: Command,
      ) => {
        const rated = await withRuntime(command, ({ marketplace }) =>
          marketplace.rate(id, { ...options, rating }),
        );
        print(command, rated, ({ name }) => `Rated this call of ${name} ${rating} of 5.`);
      },
    );

  feedback
    .command("list <skill>")
    .description("list the ratings of a skill")
    .addOption(tenantOption())
    .action(async (name: string, { tenant }: { tenant?: string }, command: Command) => {
      const ratings = await withRuntime(command, ({ marketplace }) =>
        everyPage((page) => marketplace.ratings(name, { tenant, ...page })),
      );
      const rows = ratings.map(({ at, version, rating, comment }) => [time(at), version, rating, comment]);
      print(command, ratings, () =>
        listing(["TIME", "VERSION", "RATING", "COMMENT"], rows, "Nobody has rated it."),
      );
    });
}
