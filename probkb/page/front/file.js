// The self-contained page. The evidence lives in the address's fragment, so a view can be shared.

/**
 * @typedef {object} FileData
 * @property {Board} board
 * @property {string[]} questions
 * @property {Fact[]} fixed  Facts that are part of the numbers.
 * @property {Button[]} pressed  At first.
 * @property {(Table | null)[]} tables  Each variable's, and last that of the utilities.
 * @property {Compiled} [circuit]
 * @property {number[][]} events  The circuit's event for each button.
 * @property {number[][]} ratios  The events of a question's condition with its sentence, and without.
 * @property {Record<string, Numbers | string>} cases  Without a circuit, each possible answer.
 */

/** @implements {Source} */
class FileSource {
  /** @param {FileData} data */
  constructor(data) {
    this.data = data;
    this.circuit = data.circuit && new Circuit(data.circuit);
    this.page = new Page(this);
    this.pressed = new Map(data.pressed);
    window.onhashchange = () => this.follow();
    this.follow();
  }

  /** @param {number} v @param {number} s */
  press(v, s) {
    const pressed = new Map(this.pressed);
    pressed.delete(v);
    if (this.pressed.get(v) !== s) return this.change(pressed.set(v, s));
    // Taking back is refused only for a decision, which other facts may have to wait for.
    const isOpen = !this.circuit && typeof this.numbers(pressed) === "string";
    const waiting = isOpen ? this.waiting(pressed) : [];
    if (!waiting.length) return this.change(pressed);
    const why = `which can only be known after ${this.quoted([[v, s]])}`;
    announce("refusal", `Nothing was changed: first take back ${this.quoted(waiting)}, ${why}`);
  }

  /** @param {Fact} fact */
  retract({ buttons }) {
    this.press(...buttons[0]);
  }

  reset() {
    this.change(new Map());
  }

  /** @param {number} [v] */
  openTable(v) {
    const table = this.data.tables.at(v ?? -1);
    this.page.openTable(v, table ? tableOf(table) : null);
  }

  /** @param {Map<number, number>} pressed */
  change(pressed) {
    if (!this.show(pressed, "Nothing was changed") || location.protocol === "about:") return; // as in a notebook
    const { variables } = this.data.board;
    const pairs = [...pressed].map(([v, s]) => [variables[v].name, variables[v].states[s]]);
    history.replaceState(null, "", `#${new URLSearchParams(pairs)}`);
  }

  /** Show what the address says. A bare "#" is no evidence; no "#" is what the file began with. */
  follow() {
    const { variables } = this.data.board;
    const pressed = new Map(location.href.includes("#") ? [] : this.data.pressed);
    let unknown = "";
    for (const [name, state] of new URLSearchParams(location.hash.slice(1))) {
      const v = variables.findIndex((variable) => variable.name === name);
      const s = variables[v]?.states.indexOf(state) ?? -1;
      if (s < 0) unknown = `${name} = ${state}`;
      pressed.set(v, s);
    }
    if (!this.page.view && (unknown || typeof this.numbers(pressed) !== "object"))
      this.show(this.pressed, "");
    if (unknown)
      announce(
        "refusal",
        `The address names “${unknown}”, which this model does not have, so its evidence was not used.`,
      );
    else this.show(pressed, "The evidence in the address was not used");
  }

  /** @param {Map<number, number>} pressed @param {string} outcome  Of a refusal. */
  show(pressed, outcome) {
    const { board, questions, fixed } = this.data;
    const numbers = this.numbers(pressed);
    if (typeof numbers !== "object") {
      announce("refusal", `${outcome}: ${numbers ?? this.clash(pressed)}`);
      return false;
    }
    const facts = [...fixed];
    for (const [v, s] of pressed)
      facts.push({ text: board.variables[v].facts[s], buttons: [[v, s]], about: [] });
    this.pressed = pressed;
    this.page.show({ ...numbers, board, questions, facts });
    return true;
  }

  /** Name some clicks that cannot hold together, though they can without any one of them.
   * @param {Map<number, number>} pressed */
  clash(pressed) {
    let needed = [...pressed];
    for (const [v] of pressed) {
      const fewer = needed.filter(([u]) => u !== v);
      if (this.numbers(new Map(fewer)) === undefined) needed = fewer;
    }
    const fixed = this.data.fixed.map(({ text }) => `"${text}"`).join(", ");
    const verdict = needed.length > 1 ? "cannot hold together" : "has probability 0";
    return `the evidence is impossible: ${this.quoted(needed)} ${verdict}${fixed && ` given ${fixed}`}`;
  }

  /** The clicks that depend on a decision which the others leave open.
   * @param {Map<number, number>} pressed */
  waiting(pressed) {
    const chosen = [...pressed].filter(([v]) => this.data.board.variables[v].kind === "decision");
    return [...pressed].filter(
      (one) => typeof this.numbers(new Map([...chosen, one])) === "string",
    );
  }

  /** @param {Button[]} buttons */
  quoted(buttons) {
    return buttons.map(([v, s]) => `"${this.data.board.variables[v].facts[s]}"`).join(", ");
  }

  /** Text if the clicks have no meaning, and nothing if they are impossible.
   * @param {Map<number, number>} pressed @returns {Numbers | string | undefined} */
  numbers(pressed) {
    const { board, events, ratios, cases } = this.data;
    if (!this.circuit) return cases[board.variables.map((_, v) => pressed.get(v) ?? -1).join()];
    const logs = this.circuit.weigh(new Set([...pressed].map(([v, s]) => events[v][s])));
    if (!logs) return undefined;
    const beliefs = events.map((own) => ({ p: shares(own.map((e) => logs[e])) }));
    const asked = ratios.map(([holds, fails]) =>
      Math.max(logs[holds], logs[fails]) > -Infinity
        ? shares([logs[holds], logs[fails]])[0]
        : "its condition is impossible",
    );
    return { beliefs, asked, utility: "" };
  }
}

/** Probabilities in proportion to some log weights. Only the impossible is 0, and the certain 1.
 * @param {number[]} logs */
function shares(logs) {
  const possible = logs.filter((log) => log > -Infinity);
  const top = possible.reduce((a, b) => Math.max(a, b));
  const total = possible.reduce((sum, log) => sum + Math.exp(log - top), 0);
  const most = possible.length > 1 ? 1 - 1e-12 : 1;
  return logs.map((log) =>
    log > -Infinity ? Math.min(Math.max(Math.exp(log - top) / total, 1e-300), most) : 0,
  );
}

const source = new FileSource(embeddedData());
