// The box that takes the whole language, and the answers beneath it.

const MOST_COMPLETIONS = 6;
const KEYWORDS = ["and", "or", "not", "given", "independent", "likelihood", "probability"];
const QUICK = 1000; // ms: a question that took less is asked again after each change

class QuestionBox {
  /** @param {Link} link */
  constructor(link) {
    this.link = link;
    this.line = /** @type {HTMLTextAreaElement} */ (byId("line"));
    /** Each variable's name and then its states, as they are typed. @type {string[][]} */
    this.words = [];
    this.isChanging = false;
    this.asking = new AbortController();
    /** The answer in sight. @type {{under: State, again?: () => void} | undefined} */
    this.answer = undefined;
    byId("box").hidden = false;
    for (const verb of byId("verbs").querySelectorAll("button"))
      verb.onclick = (event) => event.detail < 2 && this.submit(verb.value); // not a double click
    this.line.oninput = () => this.offer();
    this.line.onkeydown = (event) => {
      const first = byId("completions").querySelector("button");
      if (event.shiftKey || event.isComposing) return;
      if (event.key === "Enter") this.submit("ask");
      else if (event.key === "Tab" && first) first.click();
      else if (event.key === "Escape") byId("completions").replaceChildren();
      else return;
      event.preventDefault();
    };
  }

  /** @param {string} action */
  submit(action) {
    const text = this.line.value.trim();
    byId("completions").replaceChildren();
    byId("error").replaceChildren();
    if (!text && action !== "observe")
      byId("error").textContent = `First type something, such as ${this.line.placeholder}`;
    else if (action === "tell" || action === "edit") this.change(action, text);
    else {
      byId("earlier").replaceChildren();
      this.ask(action, text);
    }
  }

  /** @param {string} action @param {string} text */
  async change(action, text) {
    if (this.isChanging) return; // A likelihood that was sent twice would count twice.
    this.isChanging = true;
    const { error } = await this.link.change(action, text);
    this.isChanging = false;
    if (error) this.fail(error);
    else if (this.line.value.trim() === text) this.line.value = "";
  }

  /** A new question takes the place of one that is still being worked out.
   * @param {string} action @param {string} text */
  async ask(action, text) {
    this.asking.abort();
    const asking = new AbortController();
    this.asking = asking;
    this.answer = undefined;
    byId("reply").replaceChildren();
    const began = performance.now();
    const { error, reports = [], under } = await this.link.ask(action, text, asking);
    if (asking !== this.asking) return;
    if (error) return this.fail(error);
    const tables = reports.map(tableOf);
    if (action === "explain")
      // It is too wide for the panel.
      return openDialog("Derivation", this.caption(under), ...tables);
    byId("reply").replaceChildren(...tables);
    const isQuick = performance.now() - began < QUICK;
    this.answer = { under, again: isQuick ? () => this.ask(action, text) : undefined };
    this.age();
  }

  /** @param {Failure} error */
  fail(error) {
    byId("error").replaceChildren(...failureOf(error));
    byId("error").scrollIntoView({ block: "nearest" });
  }

  /** @param {State} state @param {Board} board */
  show(state, board) {
    this.words = state.words ?? this.words;
    this.line.placeholder = `${this.words[0][0]} given ${board.variables.at(-1)?.facts[0]}`;
    byId("error").replaceChildren();
    this.age();
  }

  /** An answer that a change has overtaken is kept, with the facts that it was true of. */
  age() {
    if (!this.answer || this.answer.under.version === this.link.state?.version) return;
    const { under, again } = this.answer;
    byId("earlier").replaceChildren(this.caption(under), ...byId("reply").children);
    this.answer = undefined;
    again?.();
  }

  /** @param {State} under */
  caption({ version, edition, facts }) {
    if (version === this.link.state?.version) return "";
    const model = edition === this.link.state?.edition ? "Earlier" : "In the earlier model";
    const given = facts.length
      ? `given ${facts.map(({ text }) => text).join("; ")}`
      : "with no facts";
    return `${model}, ${given}:`;
  }

  /** The names, or after `X =` the states, that begin as the word before the caret does. */
  offer() {
    const { line } = this;
    const before = line.value.slice(0, line.selectionStart);
    // Whole quoted names and indices are passed over, so that what is left is still open.
    const pieces = before.matchAll(/"(?:[^"\\]|\\.)*"|(".*$|[\p{L}\p{N}_.]*(?:\[[^\]]*)?$)/gu);
    const typed = [...pieces].find((piece) => piece[1] !== undefined)?.[1] ?? "";
    const start = before.length - typed.length;
    const subject = /^(.*?)\s*[=!]?=\s*$/s.exec(before.slice(0, start))?.[1];
    const owners = this.words.filter(([name]) => subject?.endsWith(name));
    const owner = owners.sort((a, b) => b[0].length - a[0].length)[0];
    const words =
      owner?.slice(1) ?? (typed ? [...this.words.map(([name]) => name), ...KEYWORDS] : []);
    /** @param {string} word */
    const folded = (word) => word.toLowerCase().replace(/^"| /g, "");
    const fitting = words.includes(typed)
      ? []
      : words.filter((word) => folded(word).startsWith(folded(typed)));
    const buttons = fitting.slice(0, MOST_COMPLETIONS).map((word) => {
      const onclick = () => {
        line.setRangeText(word, start, before.length, "end");
        byId("completions").replaceChildren();
        line.focus();
      };
      return element("button", { onclick, tabIndex: -1, title: "Tab takes the first" }, word);
    });
    byId("completions").replaceChildren(...buttons);
  }
}
