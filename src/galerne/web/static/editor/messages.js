// Words for the notes of a field, and the engine's messages in the reader's language.

import { _ } from "../i18n.js";

export function noteText({ reason, cause }) {
  const name = cause;
  return {
    disabled: name ? _("Disabled because of %(name)s: no value is delivered.", { name }) : _("Disabled: no value is delivered."),
    hidden: name ? _("Hidden because of %(name)s, but still delivered.", { name }) : _("Hidden, but still delivered."),
    held: name ? _("Frozen because of %(name)s.", { name }) : _("Frozen by the dictionary."),
    starved: _("Empty, because %(name)s is disabled.", { name }),
    frozen: _("Frozen by the server's first report."),
    awaited: _("The machine has not reported it yet."),
    random: _("Drawn at random for each server."),
    left_open: _("Left for each server to fill."),
  }[reason];
}

const PATTERNS = [
  [/^must be one of (.+)$/s, (choices) => _("must be one of %(choices)s", { choices })],
  [/^must be a whole number from (\S+) to (\S+)$/, (low, high) => _("must be a whole number from %(low)s to %(high)s", { low, high })],
  [/^must match the pattern (.+)$/s, (pattern) => _("must match the pattern %(pattern)s", { pattern })],
  [/^it is locked by (\S+); set it there, or unlock it$/, (name) => _("it is locked by %(name)s; set it there, or unlock it", { name })],
  [/^Disabled because (.+)$/s, (rest) => _("Disabled because %(reason)s", { reason: translated(rest) })],
  [/^Hidden, but still delivered, because (.+)$/s, (rest) => _("Hidden, but still delivered, because %(reason)s", { reason: translated(rest) })],
  [/^(\S+) is disabled (\(.+\))$/s, (name, place) => _("%(name)s is disabled %(place)s", { name, place })],
  [/^(\S+) is not (.+ \(.+:\d+\))$/s, (name, values) => _("%(name)s is not %(values)s", { name, values })],
  [/^(\S+) is (.+ \(.+:\d+\))$/s, (name, values) => _("%(name)s is %(values)s", { name, values })],
  [/^(?:row|item) (\d+): (.+)$/s, (row, rest) => inRow(row, translated(rest))],
];

export const inRow = (row, message) => _("row %(row)s: %(message)s", { row, message });

/** The fixed messages are in locales/fr/engine.po. Any other stays as it is. */
export function translated(message) {
  for (const [pattern, say] of PATTERNS) {
    const found = pattern.exec(message);
    if (found) return say(...found.slice(1));
  }
  return message.includes("%(") ? message : _(message);
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function translateMessages(root) {
  for (const element of root.querySelectorAll("[data-message]")) element.textContent = translated(element.textContent);
}
