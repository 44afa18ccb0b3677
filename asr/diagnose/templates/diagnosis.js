const PAGE = 25;
const [filter, cause, count, more] = ["filter", "cause", "count", "more"].map((id) =>
  document.getElementById(id),
);
const texts = (root, selector) => [...root.querySelectorAll(selector)].map((e) => e.textContent);
const utterances = [...document.querySelectorAll("article")].map((element) => ({
  element,
  id: texts(element, "h3")[0].toLowerCase(),
  terms: new Set([element.dataset.speaker.toLowerCase(), ...texts(element, "b, u")]),
  causes: texts(element, "small"),
}));
let limit = PAGE;

function show() {
  const query = filter.value.trim().toLowerCase();
  // A whole word or speaker beats part of an id: speaker 84 is not utterance 1984-1.
  const isTerm = utterances.some((each) => each.terms.has(query));
  let found = 0;
  for (const { element, id, terms, causes } of utterances) {
    const named = isTerm ? terms.has(query) : id.includes(query);
    const matches = named && (!cause.value || causes.includes(cause.value));
    element.hidden = !matches || ++found > limit;
  }
  count.value = `${Math.min(found, limit)} of ${found}`;
  more.hidden = found <= limit;
}

filter.oninput = cause.onchange = () => {
  limit = PAGE;
  show();
};
more.onclick = () => {
  limit += 4 * PAGE;
  show();
};
document.onclick = ({ target }) => {
  const term = target.closest("button[value]");
  const word = target.closest("[data-start]");
  if (term) {
    [filter.value, cause.value] = [term.value, ""];
    filter.oninput();
    document.getElementById("utterances").scrollIntoView();
  } else if (word) {
    for (const other of document.querySelectorAll("audio")) other.pause();
    const audio = word.closest("article").querySelector("audio");
    audio.currentTime = Math.max(0, word.dataset.start - 0.1);
    audio.play();
  }
};
show();
