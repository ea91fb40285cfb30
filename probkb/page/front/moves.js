// What a change has moved. Ratios count, so that a rare failure which grows 50 times is seen.

/** Each variable's largest change, the largest first, but for those that were simply clicked.
 * @param {View} before @param {View} after */
function moves(before, after) {
  // An edit may have added variables or moved them, so they are matched by their buttons' texts.
  const views = [before, after];
  const keys = views.map(({ board }) => board.variables.map(({ facts }) => facts.join()));
  const olds = new Map(before.beliefs.map(({ p }, v) => [keys[0][v], p]));
  const clicked = new Set(
    views.flatMap(({ facts }, i) =>
      facts.flatMap(({ buttons }) => buttons.map(([v]) => keys[i][v])),
    ),
  );
  const found = after.beliefs.flatMap(({ p }, v) => {
    const key = keys[1][v];
    const old = olds.get(key);
    if (!p || !old || clicked.has(key)) return [];
    const changes = p.map((now, s) => distance(old[s], now));
    // Two states move alike. The first is shown, unless it is so near 1 that it has no digits.
    const isSure = Math.max(old[0], p[0]) > 1 - 1e-6 && Math.min(old[0], p[0]) > 0.5;
    const s = p.length === 2 ? Number(isSure) : changes.indexOf(Math.max(...changes));
    const isReal = Math.abs(p[s] - old[s]) > 1e-9 * p[s]; // and no mere error of rounding
    const isVisible = isReal && percent(old[s]) !== percent(p[s]);
    return isVisible ? [{ v, s, from: old[s], to: p[s], by: Math.round(changes[s] * 1e9) }] : [];
  });
  return found.sort((a, b) => b.by - a.by);
}

/** The change in log odds. Where one side is 0 or 1, only the half of that which is finite counts,
 * or else whatever is ruled out would come first, however rare it was.
 * @param {number} p @param {number} q */
function distance(p, q) {
  const halves = [Math.log(q) - Math.log(p), Math.log1p(-q) - Math.log1p(-p)];
  const finite = halves.filter(Number.isFinite).map(Math.abs);
  return finite.length ? finite[0] + (finite[1] ?? 0) : Number.MAX_SAFE_INTEGER;
}

/** A probability before and after, and their ratio. Two small ones are written in the same way.
 * @param {number} from @param {number} to */
function compared(from, to, text = percent) {
  const isTiny =
    Math.min(from, to) < 1e-6 && Math.min(from, to) > 1e-300 && Math.max(from, to) < 0.01;
  const [before, now] = [from, to].map(isTiny ? scientific : text);
  return [`${before} → `, element("b", {}, now), ratio(from, to)];
}

/** How many times a small probability has grown or shrunk, which is hard to see from its digits.
 * @param {number} from @param {number} to */
function ratio(from, to) {
  const [low, high] = [Math.min(from, to), Math.max(from, to)];
  if (low <= 1e-300 || high >= 0.01 || high < 1.1 * low) return "";
  const times = Number((high / low).toPrecision(2));
  return ` (${to > from ? "×" : "÷"}${times < 1e6 ? times : times.toExponential()})`;
}

/** A question's value. It has no second row to show what it lacks of 1, so that is written out.
 * @param {number | string} p */
function answerText(p) {
  if (typeof p === "string") return p;
  return 1 - p < 1e-6 && 1 - p > 2e-12 ? `1 − ${percent(1 - p)}` : percent(p);
}
