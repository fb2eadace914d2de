import { closestMatch } from "leven";

/** The known word that `word` is probably a misspelling of. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const plain = (text: string): string => text.slice(0, 80).toLowerCase().replace(/[_ -]/g, "");
  const candidates = known.map(plain);
  const match = closestMatch(plain(word), candidates, { maxDistance: word.length > 4 ? 2 : 1 });
  const longer = word.length > 2 ? candidates.find((text) => text.startsWith(plain(word))) : undefined;
  return known[candidates.indexOf(match ?? longer ?? "")];
}

/** The remedy for a word that is not one of these. */
export function suggest(word: unknown, known: string[]): string {
  const match = typeof word === "string" ? nearest(word, known) : undefined;
  return match ? `Did you mean "${match}"?` : `Use one of: ${known.join(", ")}.`;
}
