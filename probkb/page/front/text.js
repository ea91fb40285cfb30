// Elements, numbers and tables. Text only ever enters the page as text nodes.

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** About three digits, as in a picture. Only 0 reads as 0%, and only 1 as 100%.
 * Below a millionth it is no percentage, but a plain number such as 1.17e-9.
 * @param {number} p */
function percent(p) {
  if (p <= 0 || p >= 1) return p <= 0 ? "0%" : "100%";
  if (p <= 1e-300 || p > 1 - 1e-6) return p < 0.5 ? "<1e-300" : ">99.9999%";
  if (p < 1e-6) return scientific(p);
  const places = Math.max(1, -Math.floor(Math.log10(100 * Math.min(p, 1 - p))) + Number(p < 0.01));
  return `${Number((100 * p).toFixed(places))}%`;
}

/** @param {number} p */
function scientific(p) {
  return Number(p.toPrecision(3)).toExponential();
}

/** @param {Omit<Table, "rows"> & {rows: (Node | string)[][]}} report */
function tableOf({ title, columns, rows, notes }) {
  /** @param {"th" | "td"} tag @param {(Node | string)[]} cells */
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const table = element("table", {}, row("th", columns), ...rows.map((cells) => row("td", cells)));
  const below = notes.map((note) => element("pre", {}, note));
  return element("div", { className: "report" }, element("pre", {}, title), table, ...below);
}

/** @param {string} title @param {(Node | string)[]} content */
function openDialog(title, ...content) {
  byId("dialog-title").textContent = title;
  byId("dialog-body").replaceChildren(...content);
  dialog().showModal();
}

function dialog() {
  return /** @type {HTMLDialogElement} */ (byId("dialog"));
}

/** Show some lines over the page, wherever it is scrolled to. Without any, hide what was there.
 * @param {"refusal" | "said"} id @param {(Node | string)[]} lines */
function announce(id, ...lines) {
  const dismiss = element("button", { ariaLabel: "Dismiss", onclick: () => announce(id) }, "×");
  const text = element("div", {}, ...lines.map((line) => element("div", {}, line)));
  byId(id).replaceChildren(...(lines.length ? [text, dismiss] : []));
}
