// Finding a typed name, whatever its case, accents, apostrophes and punctuation.

/** Letters that Unicode does not take apart into a plain one and a mark.
 * @type {Record<string, string>} */
const PLAIN = { ı: "i", ł: "l", ø: "o", đ: "d", ð: "d", ħ: "h", ß: "ss", æ: "ae", œ: "oe", ς: "σ" };
const SPECIAL = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");

export const EXACT = 1;
export const NO_MATCH = 9;

/** @param {string} text */
function searchKey(text) {
  if (/^[a-z0-9 ]*$/.test(text)) return text.trim();
  const plain = text
    .replace(/['’‘ʼ`´]/g, "")
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f\p{Cf}\p{Variation_Selector}]/gu, "")
    .replace(SPECIAL, (letter) => PLAIN[letter]);
  return plain.replace(/[\p{P}\s]+/gu, " ").trim() || plain.trim();
}

/** @type {Map<string, string>} */
const keys = new Map();

/** A function that grades a name against the search: lower is closer, up to `NO_MATCH`.
 * @param {string} search */
export function grader(search) {
  const [typed, wanted] = [search.trim().toLowerCase(), searchKey(search)];
  const unspaced = wanted.replaceAll(" ", "");
  return (/** @type {string} */ name) => {
    const key = keys.get(name) ?? searchKey(name);
    keys.set(name, key);
    if (key === wanted) return name.toLowerCase() === typed ? 0 : EXACT;
    if (key[0] === wanted[0] && key.replaceAll(" ", "") === unspaced) return 2;
    if (!wanted || !key.includes(wanted)) return NO_MATCH;
    if (` ${key} `.includes(` ${wanted} `)) return 3;
    return ` ${key}`.includes(` ${wanted}`) ? 4 : 5;
  };
}
