// Draws the whole page from its state. Elements that stay are updated in place, so they keep
// their focus, their scroll position and a press that has begun on them.

let drawPage = () => {};
let isScheduled = false;
let wantsFocus = true;
/** Where each `data-follow` element was last scrolled to. @type {WeakMap<Element, number>} */
const followed = new WeakMap();

/** @param {() => void} draw */
export function mount(draw) {
  drawPage = draw;
  redraw();
}

/** Call it after any change of state. Many calls in one frame are one drawing. */
export function redraw() {
  if (isScheduled) return;
  isScheduled = true;
  requestAnimationFrame(() => {
    isScheduled = false;
    const region = document.activeElement?.closest("[data-region]");
    const scrolledBack = followers().filter(isScrolledBack);
    drawPage();
    for (const element of followers()) {
      if (!scrolledBack.includes(element)) scrollToEnd(element);
    }
    placeFocus(region);
  });
}

/** Moves the keyboard to the page's `data-focus` element, as soon as there is one. */
export function refocus() {
  wantsFocus = true;
  redraw();
}

/** @param {Element} element */
export function scrollToEnd(element) {
  element.scrollTop = element.scrollHeight;
  followed.set(element, element.scrollTop);
}

const followers = () => [...document.querySelectorAll("[data-follow]")];

/** @param {Element} element */
function isScrolledBack(element) {
  const isAtEnd = element.scrollHeight - element.scrollTop - element.clientHeight < 8;
  return !isAtEnd && element.scrollTop !== followed.get(element);
}

/** @param {Element | null | undefined} region where the focus was before the drawing */
function placeFocus(region) {
  const wanted = wantsFocus && document.querySelector("[data-focus]");
  if (wanted instanceof HTMLElement) {
    wantsFocus = false;
    wanted.focus();
  } else if (document.activeElement === document.body && region instanceof HTMLElement) {
    // The focused control is gone, and the next Tab would start at the top of the page.
    region.focus({ preventScroll: true });
  }
}
