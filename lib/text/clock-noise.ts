const NUMBER = String.raw`\d{1,12}(?:[.,]\d{1,12})?`;
const UNIT = "(?:[nuµμm]?s|secs?|(?:milli|micro|nano)?seconds?)";
const TIME = String.raw`\d\d:\d\d:\d\d(?:[.,]\d{1,9})?`;
const MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)";

const READINGS = [
  String.raw`\d{4}-\d\d-\d\d[T ]${TIME}(?:Z| ?[+-]\d\d:?\d\d)?`,
  String.raw`${MONTH} {1,2}\d\d? \d\d:\d\d(?::\d\d)?`,
  TIME,
  `duration_ms:? ${NUMBER}`,
  String.raw`(?:\d{1,6}h)?(?:\d{1,6}m ?)?${NUMBER} ?${UNIT}`,
];

/** A reading that touches a path or a name is part of it: the model may need it exactly. */
const CLOCK_NOISE = new RegExp(String.raw`(?<![\w/\\.-])(?:${READINGS.join("|")})(?![\w/\\-]|\.\w)`, "g");

/** The text with its durations and timestamps blanked, so that two runs of one command compare equal. */
export function maskClockNoise(text: string): string {
  return text.replace(CLOCK_NOISE, "\0");
}
