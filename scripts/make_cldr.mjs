// Writes cldr.json from the Unicode CLDR data that Node.js carries:
//     node scripts/make_cldr.mjs > ttsdata/text/world/cldr.json
// For each language: its decimal mark, the regions that use the other one, and the names of
// signs, units and currencies in each plural form, with "{}" for the number.

// Each language with its own currency, unless that is among the COMMON ones.
const LANGUAGES = `af:ZAR ak:GHS am:ETB ar az:AZN be:BYN bg:BGN bs:BAM ca ccp:BDT chr cs:CZK cy
  da:DKK de ee:GHS el eo es et fa ff fi fil:PHP fo:DKK fr ga he:ILS hi hr hu:HUF hy:AMD id:IDR
  is:ISK it ja ka:GEL kk:KZT kl:DKK km:KHR ko:KRW ky:KGS lb lo:LAK lrc lt lv mk:MKD ms:MYR mt my:MMK
  nb:NOK ne:NPR nl nn:NOK no:NOK pl:PLN pt:BRL qu:PEN ro:RON ru:RUB se:NOK sk sl sq:ALL sr:RSD
  sr-Latn:RSD su:IDR sv:SEK sw:TZS ta th:THB tr:TRY uk:UAH vec vi:VND yue:HKD yue-Hans:CNY zh:CNY
  zh-Hant:TWD zu:ZAR`.split(/\s+/);
const COMMON = { USD: "$", EUR: "€", GBP: "£", JPY: "¥", INR: "₹", CHF: "CHF" };
const UNITS = {
  "%": "percent", "°C": "celsius", "km/h": "kilometer-per-hour", km: "kilometer",
  cm: "centimeter", mm: "millimeter", kg: "kilogram", ml: "milliliter",
};
const SAMPLES = [0, 1, 2, 3, 4, 5, 6, 11, 20, 21, 100, 1000000, 1.5];
const LETTERS = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
const REGIONS = ["419", ...LETTERS.flatMap((a) => LETTERS.map((b) => a + b))];

const parts = (locale, options, number) =>
  new Intl.NumberFormat(locale, { numberingSystem: "latn", ...options }).formatToParts(number);
const part = (type, ...format) => parts(...format).find((p) => p.type === type).value;

function forms(locale, options, written) {
  const found = {};
  for (const number of SAMPLES) {
    const digits = { useGrouping: false, minimumFractionDigits: 0, maximumFractionDigits: 1 };
    const text = parts(locale, { ...options, ...digits }, number).map((p) => p.value).join("");
    const form = text.replace(/\d+([.,]\d)?/, "{}").replace(/\p{Cf}/gu, "").replace(/\s/g, " ");
    // Where CLDR has no name, it falls back to the sign or the code.
    const name = form.replace("{}", "").trim().toLowerCase();
    const isName = !/[%٪°/]/.test(name) && name !== written.toLowerCase();
    if (isName && form.includes("{}")) found[new Intl.PluralRules(locale).select(number)] ??= form;
  }
  if (!found.other) return undefined;
  return Object.fromEntries(
    Object.entries(found).filter(([plural, form]) => plural === "other" || form !== found.other),
  );
}

const lines = LANGUAGES.map((entry) => {
  const [locale, own] = entry.split(":");
  const decimal = part("decimal", locale, {}, 1.5);
  const exceptions = REGIONS.filter((r) => part("decimal", `${locale}-${r}`, {}, 1.5) !== decimal);
  const names = {};
  const signs = {};
  for (const [sign, unit] of Object.entries(UNITS)) {
    names[sign] = forms(locale, { style: "unit", unit, unitDisplay: "long" }, sign);
  }
  for (const currency of [...Object.keys(COMMON), ...(own ? [own] : [])]) {
    const money = { style: "currency", currency };
    names[currency] = forms(locale, { ...money, currencyDisplay: "name" }, currency);
    const sign = COMMON[currency] ?? part("currency", locale, money, 1).replace(/\.$/, "");
    if (names[currency]) signs[sign] = currency;
  }
  return `"${locale}": ${JSON.stringify({ decimal, exceptions, signs, names })}`;
});
const source = `Unicode CLDR ${process.versions.cldr}, © Unicode, Inc., Unicode License v3: see cldr.LICENSE`;
console.log(`{\n"source": "${source}",\n${lines.join(",\n")}\n}`);
