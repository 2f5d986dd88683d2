// A form's write that is shown as its card would be, before it is saved.

import { remediable } from "../forms/refusals.js";
import { ApiError, preview, tool } from "./api.js";
import { previewOf, toastWithUndo } from "./changes.js";
import { fill, h, userText } from "./dom.js";
import { t } from "./i18n.js";
import { dialog } from "./ui.js";

/**
 * `wasShown` is true of a call whose preview is on screen. For any other, it puts the preview there.
 * @param {(shown: {held_by?: string[]} | null) => void} onShown Told when a preview comes or goes, so that a
 *   form can say on its button what the next press does.
 */
function previewPane(onShown) {
  const element = h(".stack", { role: "status" });
  let shown = "";
  let drops = 0;

  function drop() {
    shown = "";
    drops++;
    fill(element);
    onShown(null);
  }

  /**
   * @param {string} name
   * @param {object} args
   */
  async function wasShown(name, args) {
    const call = JSON.stringify([name, args]);
    if (shown === call) return true;
    drop();
    const before = drops;
    const answer = await preview(name, args);
    if (drops !== before) return false; // The form has changed meanwhile.
    if (answer.refusal) throw new ApiError(answer.refusal, 422);
    const title = h("h3", null, userText(answer.label));
    const note = h("small.muted", null, t("Nothing has changed yet."));
    fill(element, h("section.form-preview", null, h("div", null, title, note), previewOf(answer)));
    shown = call;
    onShown(answer);
    element.scrollIntoView({ block: "nearest" });
    return false;
  }
  return { element, wasShown, drop };
}

/**
 * A dialog that calls a tool. Its button says Preview, and then Save for as long as the form stays as it was previewed.
 * @param {unknown} title
 * @param {string} name The tool's.
 * @param {import("../forms/parts.js").Part} part If it reads as no arguments, there is nothing to save.
 * @param {object} [options]
 * @param {object} [options.target] The arguments that say what is changed.
 * @param {() => Promise<void>} [options.prepare] Runs at each press, before the form is read.
 * @param {(args: import("../forms/parts.js").Arguments) => void} [options.onSaved]
 * @param {string} [options.kind] The dialog's.
 * @param {string} [options.tone] The button's, once it saves.
 */
export function previewedForm(title, name, part, { target, prepare, onSaved, kind, tone = "primary" } = {}) {
  const pane = previewPane((shown) => {
    const save = shown?.held_by ? t("Send for approval") : t("Save");
    button.textContent = shown ? save : t("Preview");
    button.className = shown ? tone : "primary";
  });

  /** @param {import("../forms/parts.js").Arguments} given */
  async function send(given) {
    if (!Object.keys(given).length) return true;
    const args = { ...target, ...given };
    if (!(await pane.wasShown(name, args))) return false;
    const result = await tool(name, args, null, part).catch((error) => {
      if (error.status < 500) pane.drop(); // It was refused, so the preview is no longer true.
      throw error;
    });
    toastWithUndo(t("Saved"), result.change);
    if (!result.held) onSaved?.(args);
    return true;
  }

  const { content, submit } = remediable(part, send, { prepare, onChange: pane.drop });
  const options = /** @type {object} */ ({ submit, submitLabel: t("Preview"), kind });
  const button = dialog(title, [content, pane.element], options).querySelector("button[type=submit]");
  /** @param {MouseEvent} event A double click on Preview must not save. */
  function ignoreSecondClick(event) {
    if (event.detail < 2) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }
  button.addEventListener("click", ignoreSecondClick, { capture: true });
}
