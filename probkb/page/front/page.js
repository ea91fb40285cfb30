// The page as a whole: the network, and beside it the facts, the questions and what moved.

const MOST_MOVES = 5;

class Page {
  /** @param {Source} source */
  constructor(source) {
    this.source = source;
    /** @type {View | undefined} */
    this.view = undefined;
    /** @type {Network | undefined} */
    this.network = undefined;
    byId("reset").onclick = () => source.reset();
    // A form could not close it in a notebook, whose frame forbids submitting one.
    byId("close").onclick = () => dialog().close();
    dialog().onclose = () => {
      // After an edit, the button that opened it is gone.
      if (!document.activeElement?.closest("header, main, aside"))
        byId("viewport").focus({ preventScroll: true });
    };
    const search = /** @type {HTMLInputElement} */ (byId("search"));
    document.onkeydown = (event) => {
      const isTyping = event.target instanceof Element && event.target.matches("input, textarea");
      if (event.key !== "/" || isTyping) return;
      event.preventDefault();
      search.focus();
    };
    search.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // or it would press the state that gets the focus
      this.find(search);
    };
    search.oninput = (event) => {
      const isTyped = event instanceof InputEvent && event.inputType !== "insertReplacementText";
      if (!isTyped) this.find(search); // a name was picked from the list
    };
  }

  /** @param {View} view @param {string} [edited]  A variable to bring into sight. */
  show(view, edited) {
    const { board, facts } = view;
    const pressed = new Map(facts.flatMap((fact) => fact.buttons));
    const old = this.network;
    const isAlike = old && (old.board === board || outline(old.board) === outline(board));
    if (!this.network || this.network.board !== board) {
      this.introduce(board);
      this.network = new Network(board, this.source);
    }
    this.network.paint(view, pressed);
    if (isAlike && old !== this.network) this.network.resume(old);
    if (!isAlike) {
      const named = board.variables.findIndex(({ name }) => name === edited);
      this.network.open(named >= 0 ? named : (board.asked[0] ?? [...pressed.keys()].at(-1)));
    }
    this.listFacts(view);
    this.listMoves(this.view ? moves(this.view, view) : [], view);
    this.listAnswers(view);
    announce("refusal");
    this.view = view;
  }

  /** @param {Board} board */
  introduce({ title, comment, lastStep, variables }) {
    document.title = byId("title").textContent = title;
    byId("comment").textContent = comment;
    byId("steps").hidden = lastStep === null;
    byId("last-step").textContent = String(lastStep);
    const names = new DocumentFragment();
    for (const { name } of variables) names.append(new Option("", name));
    byId("names").replaceChildren(names);
  }

  /** Show a variable's comment and its table, or without a variable, the utilities.
   * @param {number | undefined} v @param {Node | null} table @param {Node[]} below */
  openTable(v, table, ...below) {
    const { board, beliefs } = /** @type {View} */ (this.view);
    const card = this.network?.homes.get(v ?? -1);
    if (this.network && card) this.network.lastCard = card.element;
    const policy = beliefs[v ?? -1]?.policy;
    openDialog(
      board.variables[v ?? -1]?.name ?? "Utilities",
      element("p", { className: "comment" }, card?.comment ?? ""),
      policy ? tableOf(policy) : (table ?? "It is set by choice, so it has no table."),
      ...below,
    );
  }

  /** Each question's value, after the one that it had before this view.
   * @param {View} view */
  listAnswers({ questions, asked }) {
    const rows = asked.map((now, i) => {
      const old = this.view?.asked[this.view.questions.indexOf(questions[i])];
      const before = old === undefined ? "" : `${answerText(old)} → `;
      const value =
        typeof old === "number" && typeof now === "number"
          ? compared(old, now, answerText)
          : [before, element("b", {}, answerText(now))];
      return [element("span", {}, questions[i]), element("span", {}, ...value)];
    });
    fill("asked", rows);
  }

  /** @param {View} view */
  listFacts({ board, facts }) {
    const items = facts.map((fact) => {
      const onclick = () => this.source.retract(fact);
      const end = fact.fixed
        ? element("span", { className: "faint" }, fact.fixed)
        : element(
            "button",
            { ariaLabel: `Take back ${fact.text}`, title: "Take it back", onclick },
            "×",
          );
      return element("li", {}, element("span", {}, fact.text), end);
    });
    if (board.after) items.unshift(element("li", {}, board.after));
    byId("facts").replaceChildren(...items);
    byId("hint").hidden = facts.some((fact) => fact.buttons.length);
    byId("sheet").classList.toggle("informed", items.length > 0);
  }

  /** @param {ReturnType<typeof moves>} moved @param {View} view */
  listMoves(moved, { board }) {
    this.network?.mark("moved", moved[0]?.v);
    const cards = new Set(); // one line is enough for a folded family
    const firsts = moved.filter(({ v }) => {
      const card = this.network?.homes.get(v);
      return !cards.has(card) && cards.add(card);
    });
    const rows = firsts
      .slice(0, MOST_MOVES)
      .map(({ v, s, from, to }) => [
        element(
          "button",
          { ariaLabel: `Go to ${board.variables[v].name}`, onclick: () => this.network?.jumpTo(v) },
          board.variables[v].facts[s],
        ),
        element("span", {}, ...compared(from, to)),
      ]);
    fill("moved", rows);
  }

  /** @param {HTMLInputElement} search */
  find(search) {
    /** @param {string} name */
    const folded = (name) => name.toLowerCase().replaceAll(" ", "");
    const typed = folded(search.value);
    if (!typed || !this.view) return;
    const names = this.view.board.variables.map(({ name }) => name);
    const v = [
      names.indexOf(search.value),
      names.findIndex((name) => folded(name) === typed),
      names.findIndex((name) => folded(name).includes(typed)),
    ].find((found) => found >= 0);
    if (v === undefined)
      return announce("refusal", `No variable has “${search.value}” in its name.`);
    announce("refusal");
    search.value = "";
    this.network?.jumpTo(v);
  }
}

/** What an edit of numbers alone leaves as it was, so that the view can stay where it is.
 * @param {Board} board */
function outline({ size, variables }) {
  return JSON.stringify([size, variables.map(({ facts }) => facts)]);
}

/** A section's list, which hides when it is empty.
 * @param {string} id @param {HTMLElement[][]} rows */
function fill(id, rows) {
  byId(id).hidden = !rows.length;
  byId(id).lastElementChild?.replaceChildren(...rows.map((row) => element("li", {}, ...row)));
}
