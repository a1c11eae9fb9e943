// Keeps the keyboard's place when what had the focus leaves the page.

let trail = []; // the latest focus outside the dock, and all that holds it
let tileLink = null;

addEventListener("focusin", (event) => {
  if (!event.target.closest("#dock")) trail = event.composedPath();
  if (event.target.matches(".tile")) tileLink = event.target.hash;
});

// It goes back to what opened the dock, between a tile and its zone, or else out to what held it.
export function keepingFocus(draw) {
  const focused = document.activeElement;
  const [byKeyboard, inZones] = [focused.matches(":focus-visible"), focused.closest("#zones")];
  draw();
  if (focused.isConnected || !byKeyboard) return;
  const links = inZones ? [...document.querySelectorAll("#zones a")] : [];
  const link = links.find(({ hash }) => hash === tileLink) ?? links[0];
  const heir = link ?? trail.find((element) => element.isConnected);
  if (heir?.tabIndex < 0) heir.tabIndex = -1; // without the attribute it takes no focus
  heir?.focus({ preventScroll: !link });
}
