// The inheritance graph: one tab stop, arrow keys between its nodes, and the ancestors of the current one lit.

const graph = document.querySelector("svg.graph");
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function light(link) {
  for (const element of graph.querySelectorAll(".lit")) element.classList.remove("lit");
  const pending = link ? [link.closest("[data-shape]")] : [];
  for (const shape of pending) {
    for (const edge of graph.querySelectorAll(`[data-child="${shape.dataset.shape}"]:not(.lit)`)) {
      const parent = graph.querySelector(`[data-name="${CSS.escape(edge.dataset.parent)}"]`);
      edge.parentNode.append(edge); // Over the lines that share its way.
      edge.classList.add("lit");
      parent.classList.add("lit");
      pending.push(parent);
    }
  }
}

/** The nearest link in that direction; straying from it costs more than going far. */
function neighbour(links, from, [dx, dy]) {
  const origin = from.getBBox();
  let [best, least] = [null, Infinity];
  for (const link of links) {
    const box = link.getBBox();
    const [x, y] = [box.x - origin.x, box.y - origin.y];
    const ahead = x * dx + y * dy;
    const cost = ahead + 4 * Math.abs(x * dy + y * dx);
    if (ahead > 12 && cost < least) [best, least] = [link, cost];
  }
  return best;
}

if (graph) {
  const links = [...graph.querySelectorAll("a")];
  const stopAt = (current) => links.forEach((link) => link.setAttribute("tabindex", link === current ? 0 : -1));
  stopAt(graph.querySelector("a[aria-current]") ?? links[0]);

  // On the wrapper: a focus listener would make the drawing itself a tab stop.
  graph.parentNode.addEventListener("focusin", ({ target }) => {
    if (!links.includes(target)) return;
    stopAt(target);
    light(target);
  });
  graph.addEventListener("pointerover", ({ target }) => light(target.closest("a")));
  graph.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const index = links.indexOf(event.target);
    const inOrder = { Home: 0, End: links.length - 1, PageDown: index + 1, PageUp: index - 1 };
    if (event.key in DIRECTIONS) neighbour(links, event.target, DIRECTIONS[event.key])?.focus();
    else if (event.key in inOrder) links[inOrder[event.key]]?.focus();
    else return;
    event.preventDefault();
  });
}
