// How a form shows a refusal, and the ways forward that the refusal's code and details allow.

import { fill, h } from "../lib/dom.js";
import { t, tn } from "../lib/i18n.js";
import { errorNote } from "../lib/ui.js";
import { choiceName } from "./words.js";

/**
 * @typedef {import("./parts.js").Arguments} Arguments
 * @typedef {{code: string, message: string, details?: any}} Refusal
 * @typedef {{label: string, amendment: Arguments}} Remedy `amendment` replaces those of the arguments that it names.
 */

const MAX_BUTTONS = 6;

/** @type {Record<string, (details: any, args: Arguments) => Remedy[]>} */
const REMEDIES = {
  conversion_failed: ({ failed }) => [
    {
      label: tn("Clear the {count} value that fails", "Clear the {count} values that fail", failed),
      amendment: { on_failure: "clear" },
    },
  ],
  option_in_use: ({ option, choices = [] }, args) =>
    choices.map((/** @type {string} */ other) => ({
      label: t("Replace with {option}", { option: other }),
      amendment: { replace_with: { ...args.replace_with, [option]: other } },
    })),
  ambiguous: ({ argument, choices = [] }) =>
    (argument ? choices : []).map((/** @type {string} */ value) => ({
      label: argument === "sheet" ? value : choiceName(argument, value),
      amendment: { [argument]: value },
    })),
};

/**
 * @param {Remedy[]} remedies
 * @param {(remedy: Remedy) => void} take
 */
function remedyButtons(remedies, take) {
  const button = (/** @type {string} */ label, /** @type {() => void} */ onclick) =>
    h("button", { type: "button", onclick }, label);
  if (remedies.length <= MAX_BUTTONS) return remedies.map((remedy) => button(remedy.label, () => take(remedy)));
  const options = remedies.map(({ label }) => h("option", null, label));
  const list = h("select", { "aria-label": t("What to do") }, options);
  return [list, button(t("Continue"), () => take(remedies[list.selectedIndex]))];
}

/**
 * The content and the `submit` of a dialog that sends a tool's arguments. A refusal is shown below the controls, and
 * choosing a remedy submits again. Remedies add up, and are forgotten when the form changes.
 * @param {import("./parts.js").Part} part
 * @param {(args: Arguments) => Promise<boolean>} send It gives false to keep the dialog open.
 * @param {{prepare?: () => Promise<void>, onChange?: () => void}} [hooks] `prepare` may still change the controls.
 */
export function remediable(part, send, { prepare, onChange } = {}) {
  const failure = h(".stack");
  /** @type {Arguments} */
  let amendments = {};
  let seen = "";

  function snapshot() {
    try {
      return JSON.stringify(part.read());
    } catch (error) {
      return String(error);
    }
  }

  function check() {
    const now = snapshot();
    if (now === seen) return;
    [seen, amendments] = [now, {}];
    fill(failure);
    onChange?.();
  }

  /** @param {Remedy} remedy */
  function take({ amendment }) {
    amendments = { ...amendments, ...amendment };
    const button = failure.closest("form").querySelector("button[type=submit]");
    button.focus();
    button.click();
  }

  async function submit() {
    fill(failure);
    /** @type {Arguments} */
    let args = {};
    try {
      await prepare?.();
      check();
      args = { ...part.read(), ...amendments };
      return await send(args);
    } catch (error) {
      if (!failure.isConnected) throw error;
      const refusal = /** @type {Refusal} */ (error);
      const remedies = REMEDIES[refusal.code]?.(refusal.details ?? {}, args) ?? [];
      fill(
        failure,
        errorNote(refusal),
        remedies.length > 0 && h(".actions.remedies", null, remedyButtons(remedies, take)),
      );
      failure.scrollIntoView({ block: "nearest" });
      return false;
    }
  }

  // A click may add, move or remove a row, which fires no other event.
  const controls = h(".stack", { oninput: check, onchange: check, onclick: check }, part.content);
  return { content: [controls, failure], submit };
}
