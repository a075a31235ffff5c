import { stripVTControlCharacters } from "node:util";
import { UNKNOWN_MODEL } from "../store/formats/results.js";

/** One line that cannot steer a terminal, reorder the text around it or break an XML file. */
export function plainText(text: string): string {
  return stripVTControlCharacters(text.toWellFormed())
    .replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, " ")
    .replace(/[\p{Bidi_Control}\p{Noncharacter_Code_Point}]/gu, "")
    .trim();
}

/** The end of a title. A table need not name its model. */
export function onModel(model: string): string {
  return model === UNKNOWN_MODEL ? "" : ` on ${model}`;
}

/** At most `length` characters. The middle goes, because long names tend to differ at their ends. */
export function shortened(text: string, length: number): string {
  const characters = [...text];
  if (characters.length <= length) return text;
  const tail = Math.floor(length / 3);
  return `${characters.slice(0, length - tail - 1).join("")}…${characters.slice(-tail).join("")}`;
}
