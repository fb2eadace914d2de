const months = "january february march april may june july august september october november december".split(
  " ",
);

const spellings = [
  /^(?<year>\d{4})([/.-])(?<month>\d\d?)\2(?<day>\d\d?)$/,
  /^(?<year>\d{4})年(?<month>\d\d?)月(?<day>\d\d?)[日号]$/,
  /^(?<day>\d\d?)(?:st|nd|rd|th|\.)?[ /-]?(?<month>[a-z]{3,9})\.?,?[ /-]?(?<year>\d{4})$/i,
  /^(?<month>[a-z]{3,9})\.? (?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})$/i,
];

/** 31/12/2024 and 12/31/2024 can be read in only one way, but 03/04/2024 could be in March or April. */
function yearLast(text: string): Record<string, string | undefined> {
  const [, first = "", , second = "", year] = /^(\d\d?)([/.-])(\d\d?)\2(\d{4})$/.exec(text) ?? [];
  const [month, day] = [first, second].sort((a, b) => Number(a) - Number(b));
  return Number(day) > 12 || Number(day) === Number(month) ? { year, month, day } : {};
}

/** As YYYY-MM-DD, if the text can mean only one day. */
export function isoDate(text: string): string | undefined {
  const parts = spellings.map((each) => each.exec(text)?.groups).find(Boolean) ?? yearLast(text);
  const { year, month = "", day = "" } = parts;
  const number = Number(month) || months.findIndex((name) => name.startsWith(month.toLowerCase())) + 1;
  return year && number ? `${year}-${`${number}`.padStart(2, "0")}-${day.padStart(2, "0")}` : undefined;
}
