// The model's text, beside the picture. A draft stays until it is applied or discarded.

class Editor {
  /** @param {Link} link @param {() => void} typed  Hears when there may be a draft, or none.
   * @param {() => void} resized  Hears when the picture has more or less room. */
  constructor(link, typed, resized) {
    this.resized = resized;
    this.link = link;
    this.typed = typed;
    this.area = /** @type {HTMLTextAreaElement} */ (byId("text"));
    this.base = ""; // the text that the draft began from
    this.source = ""; // how an error names this text, and not that of an included file
    byId("toggle").hidden = false;
    byId("toggle").onclick = () => this.toggle();
    byId("apply").onclick = (event) => event.detail < 2 && this.apply();
    byId("discard").onclick = () => {
      this.area.value = this.base;
      this.refresh();
    };
    this.area.oninput = () => this.paint();
    this.area.onscroll = () => byId("gutter").scrollTo(0, this.area.scrollTop);
    this.area.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.apply();
    };
    window.onbeforeunload = (event) => {
      if (this.hasDraft) event.preventDefault();
    };
  }

  get hasDraft() {
    return this.area.value !== this.base;
  }

  toggle(isOpen = byId("editor").hidden) {
    byId("editor").hidden = !isOpen;
    byId("toggle").ariaPressed = String(isOpen);
    this.resized();
    if (isOpen) byId("editor").scrollIntoView({ block: "nearest" });
    this.refresh();
  }

  /** Show the model's text as it is now, unless that would replace something typed. */
  async refresh() {
    if (byId("editor").hidden) return;
    const { text, source = "", error, under } = await this.link.ask("text");
    if (text === undefined) return this.paint(error);
    if (under.version !== this.link.state?.version) return; // A later text is on its way.
    this.source = source;
    if (!this.hasDraft && text !== this.base) this.area.value = this.base = text;
    byId("overtaken").hidden = text === this.base;
    this.paint();
  }

  async apply() {
    if (!this.hasDraft || this.link.changes.size) return;
    const draft = this.area.value;
    const { error } = await this.link.change("retype", draft);
    if (!error) this.base = draft;
    this.paint(error);
  }

  /** Number the lines, and mark the one that has an error.
   * @param {Failure} [error] */
  paint(error) {
    const { area } = this;
    const lines = area.value.split("\n");
    const line = (error?.source === this.source && error.line) || 0;
    const numbers = lines.map((_, i) => i + 1).join("\n");
    if (byId("gutter").textContent !== numbers) byId("gutter").textContent = numbers;
    area.style.setProperty("--line", String(line || -9));
    byId("text-error").replaceChildren(...(error ? failureOf(error) : []));
    for (const id of ["apply", "discard"]) byId(id).toggleAttribute("disabled", !this.hasDraft);
    this.typed();
    if (!line) return;
    const above = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    const at = above + Math.max((error?.column ?? 0) - 1, 0);
    area.setSelectionRange(at, at);
    area.focus();
    const height = Number.parseFloat(getComputedStyle(area).lineHeight);
    area.scrollTop = line * height - area.clientHeight / 2;
  }
}
