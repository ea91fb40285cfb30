// Requests to the server, which all tabs share. web/session.py has the other end.

const PATIENCE = 300; // ms before the page says that it is working
const WATCH = 1000; // ms between looks at what other tabs and programs have done

/**
 * The board and the words come only if the page has another edition of them.
 * @typedef {Omit<View, "board"> & {version: number, edition: number, done: string, board?: Board, words?: string[][]}} State
 * @typedef {{name: string, canSave: boolean, changed: string, unsaved: string}} FileStatus
 * @typedef {{message: string, source?: string, line?: number, column?: number, where?: string, excerpt?: string[]}} Failure
 */

/**
 * @typedef {object} Reply
 * @property {Failure} [error]
 * @property {boolean} [isStale]  The change was refused, since the page was out of date.
 * @property {State} [state]  If it is new to the page.
 * @property {FileStatus} [file]
 * @property {string} [undoes]  What Undo would take back.
 * @property {string[]} [about]  The variable that an edit added or changed.
 * @property {string[]} [said]  What a change did, and then any warnings.
 * @property {string[]} [confirm]  A warning, and the lines that saving would change.
 * @property {Table[]} [reports]
 * @property {Form} [form]
 * @property {string} [text]
 * @property {string} [source]
 * @property {string} [name]
 */

class Link {
  /** @param {(reply: Reply, isOwn: boolean) => void} receive  Hears of each state and file. */
  constructor(receive) {
    this.receive = receive;
    /** @type {State | undefined} */
    this.state = undefined;
    /** Changes go one at a time, in the order of the clicks. @type {Promise<unknown>} */
    this.queue = Promise.resolve();
    /** @type {Set<AbortController>} */
    this.changes = new Set();
    /** When each request that the user waits for was made. @type {Map<AbortController, number>} */
    this.waiting = new Map();
    byId("stop").onclick = () => {
      for (const request of this.waiting.keys()) request.abort();
    };
    setInterval(() => this.showWork(), PATIENCE / 3);
  }

  /** @param {string} action @returns {Promise<Reply>} */
  change(action, text = "") {
    const request = new AbortController();
    this.changes.add(request);
    const done = this.queue.then(async () => {
      const reply = await this.send(action, text, request.signal);
      this.changes.delete(request);
      this.take(reply, !reply.isStale);
      if (!reply.isStale) return reply;
      const message = "Nothing was changed: this tab was out of date, and has now caught up.";
      for (const later of this.changes) later.abort(message); // They were meant for the old one.
      return { error: { message } };
    });
    this.queue = done.catch(reportError);
    return this.wait(request, done);
  }

  /** The reply, and the state that it was worked out `under`. Later changes do not wait for it.
   * @param {string} action */
  ask(action, text = "", request = new AbortController()) {
    const done = this.queue.then(async () => {
      const before = /** @type {State} */ (this.state);
      const reply = await this.send(action, text, request.signal);
      if (!this.changes.size) this.take(reply, false);
      return { ...reply, under: reply.state ?? before };
    });
    return this.wait(request, done);
  }

  /** Keep in step with other tabs and with the file, for as long as the page is open. */
  async watch() {
    this.queue = this.change("look");
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, WATCH));
      await this.queue;
      if (document.hidden) continue;
      const { queue } = this;
      const reply = await this.send("look", "");
      byId("lost").hidden = !reply.error;
      if (queue === this.queue) this.take(reply, false); // Otherwise it may be this tab's doing.
    }
  }

  /** Hanging up is what stops the server's work.
   * @param {string} action @param {string} text @param {AbortSignal} [signal]
   * @returns {Promise<Reply>} */
  async send(action, text, signal) {
    const { edition = 0, version = 0 } = this.state ?? {};
    const body = JSON.stringify({ action, text, edition, version });
    try {
      return await (await fetch(`act${location.search}`, { method: "POST", body, signal })).json();
    } catch (reason) {
      const lost = "The server gave no answer. See the terminal that started it.";
      const why = signal?.aborted ? "Stopped." : lost;
      return { error: { message: typeof reason === "string" ? reason : why } };
    }
  }

  /** @param {Reply} reply @param {boolean} isOwn */
  take(reply, isOwn) {
    const isNew = reply.state && reply.state.version > (this.state?.version ?? 0);
    if (isNew) this.state = reply.state;
    this.receive(isNew ? reply : { ...reply, state: undefined }, isOwn);
  }

  /** @template T @param {AbortController} request @param {Promise<T>} done */
  wait(request, done) {
    this.waiting.set(request, performance.now());
    return done.finally(() => {
      this.waiting.delete(request);
      this.showWork();
    });
  }

  showWork() {
    const waited = performance.now() - Math.min(...this.waiting.values());
    byId("working").hidden = waited < PATIENCE;
    if (waited >= PATIENCE) byId("waited").textContent = `${Math.floor(waited / 1000)} s`;
  }
}

/** Say why a change was refused. Only the server can be sure that nothing has changed.
 * @param {Failure} error */
function refuse({ message, where }) {
  const place = where ? `${where}: ` : "";
  announce("said");
  announce("refusal", where === undefined ? message : `Nothing was changed: ${place}${message}`);
}

/** An error's message, and its line with the culprit marked. A caret would be lost once it wraps.
 * @param {Failure} error */
function failureOf({ message, where, column, excerpt: [before, after] = ["", ""] }) {
  const culprit = column ? (/^(?:[\p{L}\p{N}_]+|.)/u.exec(after)?.[0] ?? " ") : "";
  const marks = culprit ? [element("mark", {}, culprit)] : [];
  return [
    element("div", {}, where ? `${where}: ${message}` : message),
    element("code", {}, before, ...marks, after.slice(culprit.length)),
  ];
}
