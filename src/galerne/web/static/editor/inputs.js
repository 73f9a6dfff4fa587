// The input for one cell: a choice, a secret or some text. Each is {element, read(), typedSecret()}.

import { h } from "../dom.js";
import { _ } from "../i18n.js";
import { brief, DOTS } from "./badges.js";

const INPUT_MODES = { port: "numeric", mail: "email", web_address: "url" };
let serial = 0;

/** `options` has attributes, editable, alone (it is not in a list or a table) and changed(). */
export function inputFor(column, value, options) {
  if (column.secret) return secret(column, value, options);
  const { choices } = column;
  if (!choices || column.open_choices || column.nested || !options.editable) return text(column, value, options);
  const pair = choices.length === 2 && choices.every((choice) => choice && choice.length <= 12);
  return (pair && options.alone && choices.includes(value) ? toggle : menu)(column, value, options);
}

function text(column, value, { attributes, editable, alone, changed }) {
  const shown = brief(value);
  const suggestions = editable && column.choices && h("datalist", { id: `choices-${serial++}` },
    column.choices.filter(Boolean).map((choice) => h("option", { value: choice })));
  // An <input> would silently drop the line ends.
  const lines = shown.split(/[\r\n]/).length;
  const input = h(lines > 1 ? "textarea" : "input", {
    ...attributes,
    rows: lines > 1 && Math.min(lines, 10),
    readonly: !editable,
    list: suggestions ? suggestions.id : null,
    inputmode: INPUT_MODES[column.type],
    placeholder: editable && alone && column.type === "date" && _("YYYY-MM-DD"),
    title: column.nested && _("Separate the items with commas"),
    autocomplete: "off",
    autocapitalize: "none",
    spellcheck: "false",
    oninput() {
      value = column.nested ? items(input.value) : input.value;
      if (!alone && !value.length) value = null;
      changed();
    },
  });
  input.value = shown;
  return { element: suggestions ? h("span", { class: "suggesting" }, input, suggestions) : input, input, read: () => value };
}

const items = (typed) => typed.split(",").map((item) => item.trim()).filter(Boolean);

/** It starts empty, and while it is empty it stands for the secret that the server holds. */
function secret(column, held, { attributes, editable, changed }) {
  const input = h("input", {
    ...attributes,
    type: "password",
    readonly: !editable,
    placeholder: held && DOTS,
    "data-held": Boolean(held),
    autocomplete: "new-password",
    oninput: changed,
  });
  const read = () => (input.value ? (column.nested ? items(input.value) : input.value) : held);
  return { element: input, input, read, typedSecret: () => input.value !== "" };
}

function menu(column, value, { attributes, alone, changed }) {
  const offered = [...column.choices];
  if (!offered.includes(value)) offered.unshift(value);
  if (!alone && !offered.includes(null)) offered.unshift(null);
  const input = h("select", { ...attributes, onchange: changed },
    offered.map((choice) => h("option", { value: choice ?? "", selected: choice === value }, choice || "—")));
  return { element: input, input, read: () => offered[input.selectedIndex] };
}

function toggle(column, value, { attributes, changed }) {
  const name = `toggle-${serial++}`;
  const element = h("div", { class: "segmented", role: "radiogroup", "aria-label": column.label, id: attributes.id },
    column.choices.map((choice) => h("label", {},
      h("input", { type: "radio", name, value: choice, checked: choice === value, "data-key": `choice:${choice}`, onchange: changed }),
      choice)));
  return { element, input: element, read: () => element.querySelector(":checked").value };
}
