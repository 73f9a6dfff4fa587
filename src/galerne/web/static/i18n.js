// Translations, from the server's catalogues: _("Hello %(name)s", {name}), ngettext("%(num)s row", "%(num)s rows", n).

export const language = document.documentElement.lang;
const { default: messages } = await import(`./messages/${language}.js`);
const plurals = new Intl.PluralRules(language);

const fill = (text, values) => text.replace(/%\((\w+)\)[sd]/g, (_all, name) => values[name]);

export function _(text, values = {}) {
  const known = messages[text];
  return fill((Array.isArray(known) ? known[0] : known) || text, values);
}

export function ngettext(one, many, count, values = {}) {
  const forms = Array.isArray(messages[one]) ? messages[one] : [one, many];
  const num = count.toLocaleString(language);
  return fill(forms[plurals.select(count) === "one" ? 0 : 1], { num, count: num, ...values });
}
