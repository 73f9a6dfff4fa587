// Rows that can be added, moved and removed; and suggestions of names.

import { h } from "../dom.js";
import { get } from "../request.js";

const rowActions = {
  add(button) {
    const rows = button.closest(".rows");
    const list = rows.querySelector("ol");
    list.append(rows.querySelector("template").content.cloneNode(true));
    list.lastElementChild.querySelector("input, select").focus();
  },
  remove(button, row) {
    const next = (row.nextElementSibling ?? row.previousElementSibling)?.querySelector("[data-row=remove]");
    (next ?? button.closest(".rows").querySelector("[data-row=add]"))?.focus();
    row.remove();
  },
  // The neighbour is what moves, so that the button keeps the focus.
  up: (_button, row) => row.previousElementSibling && row.after(row.previousElementSibling),
  down: (_button, row) => row.nextElementSibling && row.before(row.nextElementSibling),
};

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-row]");
  if (button) rowActions[button.dataset.row](button, button.closest("li"));
});

let timer;

function suggest({ target: input }) {
  const kind = input.dataset?.suggest;
  if (!kind) return;
  const id = `suggested-${kind}`;
  const list = document.getElementById(id) ?? document.body.appendChild(h("datalist", { id }));
  input.setAttribute("list", id);
  clearTimeout(timer);
  timer = setTimeout(async () => {
    const typed = input.value;
    // Suggestions are a comfort: the form works without them.
    const found = await get(`/suggestions/${kind}?q=${encodeURIComponent(typed)}`).catch(() => []);
    if (input.value === typed) list.replaceChildren(...found.map(([value, label]) => h("option", { value }, label)));
  }, 120);
}

document.addEventListener("focusin", suggest);
document.addEventListener("input", suggest);
