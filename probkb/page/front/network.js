// The cards and arrows. Panning is the browser's own scrolling, so fingers work too.

const IS_TOUCHED = matchMedia("(pointer: coarse), (max-width: 500px)").matches;
// The least zoom at which a page opens whole, and that at which it opens on a part.
// A finger needs rows of 32 pixels.
const [LEGIBLE, CLOSE] = IS_TOUCHED ? [4 / 3, 4 / 3] : [0.62, 0.8];

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Element[]} children */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

class Network {
  /** @param {Board} board @param {Source} source */
  constructor(board, source) {
    this.board = board;
    this.viewport = byId("viewport");
    this.scale = 1;
    /** Where the arrow keys go on from. @type {Element | null} */
    this.lastCard = null;
    this.cards = board.cards.map((card) => new Card(board, card, source));
    this.homes = new Map(this.cards.flatMap((card) => card.members.map((v) => [v, card])));
    this.utility = element("div", { className: "label" });
    const sheet = byId("sheet");
    sheet.style.cssText = `width:${board.size[0]}px;height:${board.size[1]}px`;
    sheet.replaceChildren(this.arrows(), ...this.cards.map((card) => card.element));
    if (board.utility) {
      const open = element(
        "button",
        { ariaLabel: "Table of utilities", onclick: () => source.openTable(), tabIndex: -1 },
        "table",
      );
      const heading = element(
        "div",
        { className: "heading" },
        element("span", { className: "name" }, "Utility"),
        open,
      );
      sheet.append(
        placed(board.utility, element("div", { className: "card utility" }, heading, this.utility)),
      );
    }
    this.listen();
  }

  /** A card's own arrows light up under the pointer, to be followed through a tangle. */
  arrows() {
    const size = { markerWidth: 10, markerHeight: 8, markerUnits: "userSpaceOnUse" };
    const head = shape(
      "marker",
      { id: "head", refX: 9, refY: 4, orient: "auto", ...size },
      shape("path", { d: "M0,0L10,4L0,8z" }),
    );
    const { arrows } = this.board;
    const paths = arrows.map(({ path, dashed }) =>
      shape("path", { d: path, class: dashed ? "arrow dashed" : "arrow" }),
    );
    this.cards.forEach((card, i) => {
      /** @param {boolean} isLit */
      const light = (isLit) => () => {
        for (const [a, { ends }] of arrows.entries())
          if (ends.includes(i)) paths[a].classList.toggle("lit", isLit);
      };
      card.element.onmouseenter = light(true);
      card.element.onmouseleave = light(false);
    });
    return shape("svg", { "aria-hidden": "true" }, head, ...paths);
  }

  listen() {
    const { viewport } = this;
    byId("zoom-in").onclick = () => this.zoom(this.scale * 1.25);
    byId("zoom-out").onclick = () => this.zoom(this.scale / 1.25);
    byId("fit").onclick = () => this.zoom(this.fitting());
    viewport.onkeydown = (event) => this.move(event);
    viewport.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a pinch on a trackpad comes with ctrlKey
      event.preventDefault();
      this.zoom(this.scale * Math.exp(-Math.max(-30, Math.min(event.deltaY, 30)) / 150), event);
    };
    viewport.onpointerdown = (event) => {
      const isGround = event.target instanceof Element && !event.target.closest(".card");
      const isScrollBar =
        event.target === viewport &&
        (event.offsetX >= viewport.clientWidth || event.offsetY >= viewport.clientHeight);
      if (event.pointerType === "mouse" && isGround && !isScrollBar)
        viewport.setPointerCapture(event.pointerId);
    };
    viewport.onpointermove = (event) => {
      if (viewport.hasPointerCapture(event.pointerId))
        viewport.scrollBy(-event.movementX, -event.movementY);
    };
  }

  /** The network is one stop for Tab. Up and down go through its buttons, left and right its cards.
   * @param {KeyboardEvent} event */
  move(event) {
    const by = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 }[event.key];
    if (!by || event.altKey || event.metaKey || !(event.target instanceof HTMLElement)) return;
    event.preventDefault();
    const cards = [...this.viewport.querySelectorAll(".card")];
    const card = event.target.closest(".card");
    /** @type {Element | null | undefined} */
    let next;
    if (card && /Up|Down/.test(event.key)) {
      const controls = [...this.viewport.querySelectorAll("button, select")];
      next = controls[controls.indexOf(event.target) + by];
    } else {
      const to = card ? cards[cards.indexOf(card) + by] : (this.lastCard ?? cards[0]);
      next = to?.querySelector(".state") ?? to?.querySelector("button");
    }
    if (!(next instanceof HTMLElement)) return;
    this.lastCard = next.closest(".card");
    next.focus();
  }

  fitting() {
    const [width, height] = this.board.size;
    return Math.min(
      (this.viewport.offsetWidth - 2) / width,
      (this.viewport.offsetHeight - 2) / height,
      Math.max(1.25, CLOSE),
    );
  }

  /** What lies at the pointer, or else in the middle, stays there.
   * @param {number} wanted @param {{clientX: number, clientY: number}} [pointer] */
  zoom(wanted, pointer) {
    const scale = Math.max(Math.min(this.fitting(), 0.5), Math.min(wanted, 3));
    const frame = this.viewport.getBoundingClientRect();
    const x = pointer?.clientX ?? frame.left + frame.width / 2;
    const y = pointer?.clientY ?? frame.top + frame.height / 2;
    const extent = byId("extent");
    const before = extent.getBoundingClientRect();
    extent.style.cssText = `width:${this.board.size[0] * scale}px;height:${this.board.size[1] * scale}px`;
    byId("sheet").style.transform = `scale(${scale})`;
    const after = extent.getBoundingClientRect();
    const ratio = scale / this.scale;
    this.viewport.scrollBy(
      after.left + (x - before.left) * ratio - x,
      after.top + (y - before.top) * ratio - y,
    );
    this.scale = scale;
    const count = this.board.variables.length.toLocaleString("en");
    byId("beyond").textContent = scale > this.fitting() ? `Drag to see all ${count} variables` : "";
  }

  /** After the picture's room has changed, show all of it if that is legible. */
  refit() {
    this.zoom(this.fitting() >= LEGIBLE ? this.fitting() : Math.min(this.scale, CLOSE));
  }

  /** Look just as the network before it did, which differs only in its numbers.
   * @param {Network} old */
  resume(old) {
    this.scale = old.scale;
    this.zoom(old.scale);
    for (const { shown, element } of old.cards) {
      const card = this.homes.get(shown);
      if (card && element === old.lastCard) this.lastCard = card.element;
      if (card?.shown !== shown) card?.show(shown);
    }
  }

  /** The whole network if that is legible; else the part around a variable, or the fullest part.
   * @param {number | undefined} v */
  open(v) {
    const isLegible = this.fitting() >= LEGIBLE;
    this.zoom(isLegible ? this.fitting() : CLOSE);
    if (v !== undefined) this.reveal(v);
    if (isLegible || v !== undefined) return;
    const [across, down] = [this.viewport.offsetWidth, this.viewport.offsetHeight].map(
      (size) => size / this.scale / 2,
    );
    /** @param {Box} a @param {Box} b */
    const isNear = (a, b) =>
      Math.abs(a[0] - b[0]) + b[2] / 2 < across && Math.abs(a[1] - b[1]) + b[3] / 2 < down;
    const crowds = this.cards.map((a) => this.cards.filter((b) => isNear(a.box, b.box)).length);
    this.centre(this.cards[crowds.indexOf(Math.max(...crowds))]);
  }

  /** @param {Card} card */
  centre({ box: [x, y, width, height], element }) {
    const { viewport, scale } = this;
    this.lastCard = element;
    viewport.scrollTo(
      (x + width / 2) * scale - viewport.clientWidth / 2,
      (y + height / 2) * scale - viewport.clientHeight / 2,
    );
  }

  /** @param {number} v */
  reveal(v) {
    const card = /** @type {Card} */ (this.homes.get(v));
    if (card.shown !== v) card.show(v);
    this.centre(card);
    this.mark("found", v);
    return card;
  }

  /** @param {number} v */
  jumpTo(v) {
    this.zoom(Math.max(this.scale, CLOSE));
    const card = this.reveal(v);
    this.viewport.scrollIntoView({ block: "nearest" });
    card.rows[0].button.focus({ preventScroll: true });
  }

  /** @param {"found" | "moved"} mark @param {number} [v] */
  mark(mark, v = -1) {
    this.viewport.querySelector(`.${mark}`)?.classList.remove(mark);
    this.homes.get(v)?.element.classList.add(mark);
  }

  /** @param {View} view @param {Map<number, number>} pressed */
  paint(view, pressed) {
    /** @type {Card["told"]} */
    const told = new Map();
    for (const { text, about } of view.facts)
      for (const v of about) told.set(v, [...(told.get(v) ?? []).slice(-4), text]);
    for (const card of this.cards) card.paint(view.beliefs, pressed, told);
    this.utility.textContent = this.utility.title = `${view.utility} expected`;
    this.mark("found");
  }
}
