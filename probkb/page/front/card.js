// A variable's card: its name, and a button with a bar for each state.

const MOST_IN_STRIP = 48;
const BESIDE_NAME = 58; // pixels: the frame, and the button for the table
const ruler = /** @type {CanvasRenderingContext2D} */ (element("canvas").getContext("2d"));
ruler.font = "650 14px system-ui, sans-serif"; // as .name has

/** A variable's card. That of a folded family shows one member, under a strip of them all. */
class Card {
  /** @param {Board} board @param {Board["cards"][0]} card @param {Source} source */
  constructor(board, { family, members, box, comment }, source) {
    this.variables = board.variables;
    this.members = members;
    this.box = box;
    this.comment = comment;
    this.source = source;
    this.shown = members[0];
    /** @type {Belief[]} */
    this.beliefs = [];
    /** @type {Map<number, number>} */
    this.pressed = new Map();
    /** The other facts that mention each variable. @type {Map<number, string[]>} */
    this.told = new Map();
    /** @type {{button: HTMLElement, value: HTMLElement, bar: HTMLElement}[]} */
    this.rows = [];
    this.painted = "";

    const { name } = this.variables[this.shown];
    this.chooser = family ? document.createElement("select") : null;
    const onclick = () => source.openTable(this.shown);
    this.table = element("button", { onclick, tabIndex: -1 }, "table");
    this.states = element("div", { className: "states", tabIndex: -1 });
    this.note = element("div", { className: "note" });
    this.strip = element("div", { className: "strip", ariaHidden: "true" });
    const title = this.chooser ?? element("span", {}, name);
    title.className = comment ? "name commented" : "name";
    title.title = comment || name;
    // The card's width was chosen without knowing the font, so a long name may have to shrink.
    const fits = (box[2] - BESIDE_NAME) / ruler.measureText(name).width;
    if (fits < 1) title.style.fontSize = `${Math.max(Math.floor(28 * fits) / 2, 10)}px`;
    const heading = element("div", { className: "heading" }, title, this.table);
    this.element = placed(
      box,
      element("div", { role: "group", ariaLabel: family || name }, heading, this.states, this.note),
    );
    if (this.chooser) this.fold(family, this.chooser);
    this.show(this.shown);
  }

  /** @param {string} family @param {HTMLSelectElement} chooser */
  fold(family, chooser) {
    chooser.tabIndex = -1;
    chooser.ariaLabel = `Member of ${family}`;
    for (const v of this.members) chooser.add(new Option(this.variables[v].name, String(v)));
    chooser.onchange = () => this.show(Number(chooser.value));
    for (const v of this.members.slice(0, MOST_IN_STRIP)) {
      this.strip.append(
        element("i", { title: this.variables[v].facts[0], onclick: () => this.show(v) }),
      );
    }
    const count = `${family}: ${this.members.length.toLocaleString("en")} members`;
    this.element.prepend(element("div", { className: "family" }, count), this.strip);
  }

  /** @param {number} v */
  show(v) {
    const { name, states, prior } = this.variables[v];
    this.shown = v;
    if (this.chooser) this.chooser.value = String(v);
    this.table.ariaLabel = `Table of ${name}`;
    this.rows = states.map((state, s) => {
      const label = element("span", { className: "label", title: state }, state);
      const value = element("span", { className: "value", id: `value-${v}-${s}` });
      const bar = element("span", {
        className: prior.length === states.length ? "bar marked" : "bar",
      });
      bar.style.setProperty("--prior", String(prior[s]));
      const onclick = () => this.source.press(v, s);
      const button = element(
        "button",
        { className: "state", ariaLabel: `${name} = ${state}`, onclick, tabIndex: -1 },
        label,
        value,
        bar,
      );
      button.setAttribute("aria-describedby", value.id);
      return { button, value, bar };
    });
    this.states.replaceChildren(...this.rows.map((row) => row.button));
    this.painted = "";
    this.paint(this.beliefs, this.pressed, this.told);
  }

  /** @param {Belief[]} beliefs @param {Card["pressed"]} pressed @param {Card["told"]} told */
  paint(beliefs, pressed, told) {
    this.told = told;
    this.beliefs = beliefs;
    this.pressed = pressed;
    [...this.strip.querySelectorAll("i")].forEach((mark, i) => {
      const v = this.members[i];
      mark.style.setProperty("--p", filled(beliefs[v]?.p?.[0] ?? 0));
      mark.classList.toggle("observed", pressed.has(v) || told.has(v));
      mark.classList.toggle("shown", v === this.shown);
    });
    const { p, texts, best, note } = beliefs[this.shown] ?? {};
    const values = p?.map(percent) ?? texts ?? [];
    const chosen = pressed.get(this.shown);
    const facts = told.get(this.shown);
    const look = JSON.stringify([values, best, note, chosen, facts]);
    if (look === this.painted) return; // in a large network, most cards have not changed
    this.painted = look;
    const observed = chosen !== undefined ? "observed" : facts ? "told" : "";
    this.element.title = facts?.map((fact) => `Given ${fact}`).join("\n") ?? "";
    this.element.className = `card ${this.variables[this.shown].kind} ${observed} ${this.chooser ? "folded" : ""}`;
    this.note.textContent = note ?? "";
    this.rows.forEach(({ button, value, bar }, s) => {
      button.ariaPressed = String(s === chosen);
      button.classList.toggle("best", s === best);
      value.textContent = values[s] ?? "";
      bar.hidden = !p;
      bar.style.setProperty("--p", filled(p?.[s] ?? 0));
    });
  }
}

/** How much of a bar is filled: it is empty only for 0, and full only for 1.
 * @param {number} p */
function filled(p) {
  return String(p > 0 && p < 1 ? Math.min(Math.max(p, 0.02), 0.98) : p);
}

/** @param {Box} box @param {HTMLElement} card */
function placed([x, y, width, height], card) {
  card.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
  return card;
}
