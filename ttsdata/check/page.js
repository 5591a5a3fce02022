const all = (selector) => document.querySelectorAll(selector);

function show(kind) {
  for (const button of all("nav button")) {
    button.setAttribute("aria-pressed", button.dataset.kind === kind);
  }
  for (const advice of all(".advice")) advice.hidden = advice.dataset.kind !== kind;
  for (const card of all("article")) {
    card.hidden = kind !== "" && !card.dataset.kinds.split(" ").includes(kind);
    if (card.hidden) card.querySelector("audio")?.pause();
  }
}

for (const button of all("nav button")) {
  button.addEventListener("click", () => show(button.dataset.kind));
}
for (const audio of all("audio")) {
  audio.addEventListener("play", () => all("audio").forEach((other) => other === audio || other.pause()));
}
