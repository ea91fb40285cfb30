// What Python sends. The scripts of this folder are joined into one, starting with this.
"use strict";

/** @typedef {{title: string, columns: string[], rows: string[][], notes: string[]}} Table */
/** @typedef {[x: number, y: number, width: number, height: number]} Box */
/** @typedef {[variable: number, state: number]} Button */

/**
 * @typedef {object} Variable
 * @property {string} name
 * @property {"chance" | "defined" | "decision" | "forced"} kind
 * @property {string[]} states
 * @property {string[]} facts  What a click on each state says.
 * @property {number[]} prior  Empty if there is none.
 */

/**
 * What is shown whatever the evidence. A card holds one variable, or a folded family.
 * @typedef {object} Board
 * @property {string} title
 * @property {string} comment  The one that opens the model's file.
 * @property {number[]} asked  The variable to open on, if any.
 * @property {number | null} lastStep  Of a model without end.
 * @property {string} after  The intervention, if any.
 * @property {[number, number]} size
 * @property {Variable[]} variables
 * @property {{family: string, members: number[], box: Box, comment: string}[]} cards
 * @property {Box | null} utility
 * @property {{path: string, ends: number[], dashed: boolean}[]} arrows
 */

/**
 * A probability for each state; or else texts, such as a decision's expected utilities.
 * @typedef {{p?: number[], texts?: string[], best?: number, note?: string, policy?: Table}} Belief
 */

/** @typedef {{beliefs: Belief[], utility: string, asked: (number | string)[]}} Numbers */

/**
 * @typedef {object} Fact
 * @property {string} text
 * @property {Button[]} buttons  Those that say the same as some part of it.
 * @property {number[]} about  The variables in the rest of it.
 * @property {string} [fixed]  Why it cannot be taken back.
 */

/** @typedef {Numbers & {board: Board, questions: string[], facts: Fact[]}} View */

/**
 * Where the numbers come from. Each call shows a new view, or refuses and changes nothing.
 * @typedef {object} Source
 * @property {(variable: number, state: number) => void} press
 * @property {(fact: Fact) => void} retract
 * @property {() => void} reset
 * @property {(variable?: number) => void} openTable  Without a variable, that of the utilities.
 */

function embeddedData() {
  return JSON.parse(byId("data").textContent ?? "");
}
