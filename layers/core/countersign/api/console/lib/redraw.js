// Redrawing without taking away what a person is clicking, typing in or looking at.

let release = () => {};
/** @type {Promise<void> | null} */
let pressed = null;

/** @param {MouseEvent} event */
function press({ button, target }) {
  if (button !== 0 || target instanceof HTMLSelectElement) return; // its list swallows the release
  pressed ??= new Promise((resolve) => {
    release = () => {
      pressed = null;
      setTimeout(resolve); // the click follows the release
    };
  });
}

addEventListener("mousedown", press, true);
for (const name of ["mouseup", "dragend", "contextmenu", "keydown"]) addEventListener(name, () => release(), true);
addEventListener("mousemove", ({ buttons }) => buttons || release(), true);

/** Resolves once no click or drag is under way. A click is lost if its target moves between press and release. */
export const clickEnds = async () => pressed;

/**
 * Make these the parent's children. The one with the focus is never moved, because that would blur it.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, index) => {
    if (child.parentElement === parent && child.contains(document.activeElement)) {
      while (parent.children[index] !== child) parent.children[index].remove();
    } else if (parent.children[index] !== child) {
      parent.insertBefore(child, parent.children[index] ?? null);
    }
  });
}

/**
 * A memory of the parts that were last drawn. Given each part's key and a way to make it, it makes only the new ones.
 * @template Part
 * @returns {(entries: [key: unknown, make: () => Part][]) => Part[]}
 */
export function partsByKey() {
  /** @type {Map<string, Part>} */
  let kept = new Map();
  return (entries) => {
    const earlier = kept;
    kept = new Map();
    for (const [key, make] of entries) {
      const text = JSON.stringify(key);
      kept.set(text, earlier.get(text) ?? make());
    }
    return [...kept.values()];
  };
}

/**
 * Run `draw`. If that replaces the focused element, focus the one in `host` that now has its `data-key`.
 * @param {Element} host
 * @param {() => void} draw
 */
export function keepingFocus(host, draw) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const { key } = focused.dataset;
  draw();
  if (!key || focused.isConnected) return;
  /** @type {HTMLElement | null} */ (host.querySelector(`[data-key="${CSS.escape(key)}"]`))?.focus({
    preventScroll: true,
  });
}
