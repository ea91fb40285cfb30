// A table whose numbers can be typed over. What is typed goes to the server as an ordinary edit.

/**
 * The cells are numbered row by row, past the columns that only have `labels`.
 * @typedef {object} Form
 * @property {Table | null} table
 * @property {number} [labels]
 * @property {(string | number)[][]} [statements]  Each is pieces of text, and numbers of cells.
 */

class TableForm {
  /** @param {Link} link @param {Form} form @param {string} name  As it is typed; "" for utilities. */
  constructor(link, { table, labels = Infinity, statements }, name) {
    this.link = link;
    this.edition = link.state?.edition;
    this.statements = statements ?? [];
    /** @type {HTMLInputElement[]} */
    this.cells = [];
    const rows = table?.rows.map((row) => {
      const heads = row.slice(0, labels);
      const cells = row
        .slice(labels)
        .map((text, i) => this.cell(text, [...heads, table.columns[labels + i]].join(", ")));
      if (cells.length === 2) complement(cells);
      return [...heads, ...cells];
    });
    this.table = table && tableOf({ ...table, rows: rows ?? [] });
    this.error = element("div", { className: "error", role: "alert" });

    const apply = element("button", { className: "main", onclick: () => this.apply() }, "Apply");
    const remove = element(
      "button",
      { onclick: () => this.send("remove", name) },
      "Remove variable",
    );
    const buttons = [...(statements ? [apply] : []), ...(name ? [remove] : [])];
    const hints = statements
      ? ["Type over a number: 0.25, 1/4, 25% or a formula."]
      : ["To change this, edit the model's text."];
    if (rows?.[0] && rows[0].length > labels + 1) hints.push("One cell in a row may say rest.");
    if (statements && name.endsWith("]")) hints.push("The rest of the family stays as it is.");
    this.below = element(
      "footer",
      {},
      this.error,
      element("p", { className: "faint" }, hints.join(" ")),
      element("div", { className: "buttons" }, ...buttons),
    );
  }

  /** @param {string} text @param {string} ariaLabel */
  cell(text, ariaLabel) {
    const size = Math.min(Math.max(text.length + 1, 7), 60);
    const input = document.createElement("input");
    Object.assign(input, { defaultValue: text, ariaLabel, size, spellcheck: false });
    input.onkeydown = (event) => {
      if (event.key === "Enter" && !event.isComposing) this.apply();
    };
    this.cells.push(input);
    return input;
  }

  /** Only the statements with a new cell are sent, so that the others stay as they were written. */
  apply() {
    /** @param {string | number} piece */
    const isTyped = (piece) => typeof piece === "number" && isChanged(this.cells[piece]);
    const lines = this.statements
      .filter((pieces) => pieces.some(isTyped))
      .map((pieces) =>
        pieces.map((x) => (typeof x === "number" ? this.cells[x].value : x)).join(""),
      );
    // Within its statement, such a comma would read as the end of the cell.
    const comma = this.cells.find(({ value }) => /^\s*\d+,\d+[\s%]*$/.test(value));
    if (comma) this.error.textContent = `${comma.value}: write decimals with a point, as in 0.5`;
    else if (!lines.length) dialog().close();
    else if (this.edition === this.link.state?.edition) this.send("edit", lines.join("\n"));
    // The cells beside the new ones would bring back old numbers.
    else this.error.textContent = "Another tab has changed the model. Open this table again.";
  }

  /** @param {string} action @param {string} text */
  async send(action, text) {
    if (this.link.changes.size) return;
    const { error } = await this.link.change(action, text);
    const isOpen = this.below.checkVisibility(); // It may have been closed during a long wait.
    if (error && isOpen) this.error.replaceChildren(...failureOf({ ...error, where: "" }));
    else if (error) refuse(error);
    else if (isOpen) dialog().close();
  }
}

/** @param {HTMLInputElement} cell */
function isChanged(cell) {
  return cell.value !== cell.defaultValue;
}

/** Of two states, the one that is not typed over takes the rest.
 * @param {HTMLInputElement[]} pair */
function complement(pair) {
  pair.forEach((cell, i) => {
    const other = pair[1 - i];
    cell.oninput = () => {
      other.oninput = null; // From now on, typing there leaves this cell alone.
      if (!isChanged(other)) other.value = "rest";
    };
  });
}
