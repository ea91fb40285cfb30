// The served page: every number comes from Python, and the model can be edited and saved.

/** @implements {Source} */
class ServedSource {
  constructor() {
    this.page = new Page(this);
    this.link = new Link((reply, isOwn) => this.receive(reply, isOwn));
    this.box = new QuestionBox(this.link);
    this.editor = new Editor(
      this.link,
      () => this.showStatus(),
      () => this.page.network?.refit(),
    );
    /** @type {FileStatus | undefined} */
    this.file = undefined;
    for (const id of ["undo", "download", "more"]) byId(id).hidden = false;
    byId("remake").hidden = true;
    byId("undo").onclick = () => this.change("undo");
    byId("more").onclick = () => this.change("more");
    byId("reload").onclick = () => this.change("reload");
    byId("save").onclick = () => this.isApplied() && this.save();
    byId("download").onclick = () => this.isApplied() && this.download();
    this.link.watch();
  }

  /** @param {number} v @param {number} s */
  press(v, s) {
    this.change("press", this.page.view?.board.variables[v].facts[s]);
  }

  /** @param {Fact} fact */
  retract({ text }) {
    this.change("retract", text);
  }

  reset() {
    this.change("reset");
  }

  /** @param {number} [v] */
  async openTable(v) {
    const name = v === undefined ? "" : this.box.words[v][0];
    const { form, error } = await this.link.ask("table", name);
    if (!form) return announce("refusal", error?.message ?? "");
    const { table, below } = new TableForm(this.link, form, name);
    const now = this.box.words.findIndex(([word]) => word === name); // Another tab may have edited.
    this.page.openTable(name ? now : undefined, table, below);
  }

  /** @param {string} action */
  async change(action, text = "") {
    const reply = await this.link.change(action, text);
    if (reply.error) refuse(reply.error);
    return reply;
  }

  /** @param {Reply} reply @param {boolean} isOwn */
  receive({ state, file, undoes, about, said }, isOwn) {
    const old = this.page.view;
    if (state) {
      const board = state.board ?? /** @type {View} */ (old).board;
      this.page.show({ ...state, board }, about?.[0]);
      this.box.show(state, board);
      this.editor.refresh();
      announce("said", ...(old && !isOwn ? [`In another tab: ${state.done}`] : []));
    }
    if (said) {
      announce("refusal");
      announce("said", said[0], ...said.slice(1).map(warning));
    }
    if (!file) return;
    this.file = file;
    byId("undo").toggleAttribute("disabled", !undoes);
    byId("undo").title = undoes ? `Undo: ${undoes}` : "";
    this.showStatus();
  }

  showStatus() {
    if (!this.file) return;
    const { name, canSave, changed, unsaved } = this.file;
    const status = this.editor.hasDraft ? "Text not applied" : unsaved && `Unsaved ${unsaved}`;
    byId("status").textContent = status;
    document.title = `${status && "• "}${this.page.view?.board.title}`;
    byId("save").hidden = !canSave;
    byId("reload").hidden = !name;
    byId("changed").hidden = !changed;
    byId("changed-files").textContent = changed;
  }

  /** A file that was written now would lack a draft which the user takes to be in it. */
  isApplied() {
    if (!this.editor.hasDraft) return true;
    this.editor.toggle(true);
    announce("refusal", "First apply or discard the text that you have typed.");
    return false;
  }

  async save(confirmed = "") {
    const { confirm } = await this.change("save", confirmed);
    if (!confirm) return;
    const { state } = this.link;
    const onclick = () => {
      dialog().close();
      this.save(state === this.link.state ? "yes" : ""); // If another tab has acted, ask again.
    };
    openDialog(
      `Save to ${this.file?.name}?`,
      confirm[0],
      tableOf({ title: confirm.slice(1).join("\n"), columns: [], rows: [], notes: [] }),
      element("button", { className: "main", onclick }, "Save these changes"),
    );
  }

  async download() {
    const { text, name = "", error } = await this.link.ask("download");
    if (text === undefined) return announce("refusal", error?.message ?? "");
    const href = URL.createObjectURL(new Blob([text]));
    element("a", { href, download: name }).click();
  }
}

/** @param {string} text */
function warning(text) {
  return element("span", { className: "error" }, text);
}

const source = new ServedSource();
